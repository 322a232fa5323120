import json

import pytest

from mmreview import read_table
from mmreview.cli import main

pytestmark = pytest.mark.slow

RATINGS = "who;item;rating\n007;x;4,0\n007;y;5/5\n008;x;4\n008;x;5\n009;z;\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside a recommender that is fitted in `fitted`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ratings.csv").write_text(RATINGS)

    def command(line):
        capsys.readouterr()
        return main(["recommend", *line.split()]), *capsys.readouterr()

    assert command("fit ratings.csv -o fitted --user-column who")[0] == 0
    return command


def test_fit_prints_its_counts(run):
    _, out, _ = run("fit ratings.csv -o fitted --user-column who")
    assert "repeated pairs 1 missing ratings 1 empty texts 4" in " ".join(out.split())


def test_top_writes_reasons_and_marks_an_unknown_user(run):
    run("top fitted -o top.csv -k 1 --user 008 --user 8")
    known, unknown = read_table("top.csv")
    assert (
        " ".join(known)
        == "user item rank score reliability because source confidence item_title because_titles"
    )
    assert (known["user"], known["item"], json.loads(known["because"])) == ("008", "y", ["x"])
    assert (unknown["item"], unknown["source"]) == ("x", "popular")


@pytest.mark.parametrize(
    ("step", "output", "rows"),
    [("top", "o.parquet", 5), ("similar", "o.xlsx", 2), ("ratings", "o.jsonl", 3), ("reviews", "o.csv", 5)],
)
def test_each_answer_is_a_table_in_the_format_asked_for(run, step, output, rows):
    assert run(f"{step} fitted -o {output}")[0] == 0
    assert len(read_table(output)) == rows


def test_items_are_added_and_ranked_for_a_basket(run, tmp_path):
    (tmp_path / "items.csv").write_text("item,category\nx,pens\ny,pens\nz,cups\nmug,cups\n")
    (tmp_path / "more.csv").write_text("item,category\nquill,pens\n")
    (tmp_path / "among.csv").write_text("item\nmug\nquill\ngone\n")
    _, out, _ = run("fit ratings.csv -o fitted --user-column who --items items.csv --penalty 50")
    assert "new items 1 validation users 0 penalty 50" in " ".join(out.split())
    assert "5 items, 2 of them without reviews" in run("add fitted --items more.csv")[1]
    _, _, err = run("top fitted -o top.csv --basket x y --among among.csv")
    assert err.count("'gone'") == 1
    best = next(iter(read_table("top.csv")))
    assert (best["user"], best["item"], best["source"]) == ("basket", "quill", "new")


def test_every_table_of_items_is_read_in_the_encoding_that_is_named(run, tmp_path):
    for name, item in (("items", "x"), ("more", "thé")):
        (tmp_path / f"{name}.csv").write_text(f"item,category\n{item},café\n", encoding="cp1252")
    assert run("fit ratings.csv -o fitted --user-column who --items items.csv --encoding cp1252")[0] == 0
    assert "4 items" in run("add fitted --items more.csv --encoding cp1252")[1]
    assert run("top fitted -o top.csv --basket x --among more.csv --encoding cp1252")[0] == 0
    assert [row["item"] for row in read_table("top.csv")] == ["thé"]


def test_a_row_that_is_cut_short_is_left_out_with_its_cause(run, tmp_path):
    (tmp_path / "cut.csv").write_text(f"{RATINGS}010;y")
    (tmp_path / "items.csv").write_text("item,category,stock\nx,pens,1\ny,pens,2\nz,cu")
    _, out, _ = run("fit cut.csv -o fitted --user-column who --items items.csv")
    assert "reviews 4 users 3" in " ".join(out.split()) and "unreadable rows 1" in " ".join(out.split())
    assert all([*read_table(name)][-1].fault.rstrip(".") in out for name in ("cut.csv", "items.csv"))
    assert "(cut short, or no review): row 6." in out and "item again): row 3." in out
    run("reviews fitted -o rows.jsonl")
    assert [(row["row"], row["left_out"]) for row in read_table("rows.jsonl") if not row["reliable"]] == [
        (3, "the user reviewed the item again"),
        (6, "cut short, or no review"),
    ]


def test_titles_and_ids_stay_text_in_a_terminal_and_a_spreadsheet(run, tmp_path):
    rows = "id,user,item,item_title\nr\x1b[2J,a,x,=1+1\nr2,a,x,=1+1\nr3,a,y,@SUM(1)\nr4,b,x,=1+1\n"
    (tmp_path / "odd.csv").write_text(rows)
    _, out, err = run("fit odd.csv -o fitted --text-encoder features")
    assert "row 1 (id r" in out and "\x1b[2J" not in out + err
    run("top fitted -o top.csv")
    assert ",'@SUM(1)," in (tmp_path / "top.csv").read_text()


def test_evaluate_prints_tables_or_json(run):
    assert "EASE" in run("evaluate ratings.csv --user-column who")[1]
    report = json.loads(run("evaluate ratings.csv --user-column who --json")[1])
    assert (report["known"]["users"], report["new"]) == (1, None)


def test_export_writes_a_folder(run, tmp_path):
    run("export fitted -o cornac")
    assert (tmp_path / "cornac" / "interactions.tsv").read_text().startswith("007\tx\t4\n")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit ratings.csv -o other", "--user-column"),
        ("fit ratings.csv -o other --user-column who --scale 1 10", "row 2"),
        ("fit ratings.csv -o ratings.csv --user-column who", "is a file"),
        ("top . -o top.csv", "holds no recommender"),
        ("top fitted -o top.txt", "must end in"),
        ("top fitted -o fitted/recommender.json", "part of the recommender"),
        ("top fitted -o top.csv --basket w", "such as 'w'"),
        ("top fitted -o top.csv --basket x --user 007", "not both"),
        ("add fitted --items ratings.csv", "fit it again with --items"),
        ("fit ratings.csv -o other --user-column who --items ratings.csv", "needs a column item_title"),
        ("similar fitted -o top.csv --item w", "no item 'w'"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, tmp_path, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "top.csv").exists()
