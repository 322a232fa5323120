import csv
import gzip
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview import InputError, read_table
from mmreview.data.cells import ReviewReader

HEADER = ["review_id", "Review Body", "stars"]
AWKWARD = st.text(st.sampled_from("ab \"',;|\t\n\r\x00\\é😀"), max_size=8) | st.text(max_size=8)


def rows_of(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [list(row.values()) for row in read_table(path, **options)]


@given(
    st.lists(AWKWARD, min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["a.csv", "a.tsv", "a.csv.gz"]),
    st.sampled_from(["", "Reviews for May\r\n\r\n"]),
)
def test_any_quoted_table_reads_back_whole(
    tmp_path_factory, texts, delimiter, quoting, encoding, name, title
):
    rows = [[str(number), text, "5"] for number, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows([HEADER, *rows])
    content = (title + file.getvalue()).encode(encoding)
    content = gzip.compress(content) if name.endswith(".gz") else content
    assert (
        rows_of(tmp_path_factory.getbasetemp() / name, content, encoding=encoding.removesuffix("-sig"))
        == rows
    )


@given(st.lists(st.text('ab ",', max_size=6), min_size=1, max_size=6), st.booleans())
def test_a_tsv_that_quotes_nothing_keeps_every_row(tmp_path_factory, texts, text_is_last):
    rows = [[str(number), text, "5"] for number, text in enumerate(['"Big', *texts])]
    header, *rows = ([row[0], row[2], row[1]] if text_is_last else row for row in [HEADER, *rows])
    content = "".join("\t".join(row) + "\n" for row in [header, *rows])
    assert rows_of(tmp_path_factory.getbasetemp() / "a.tsv", content) == rows


def test_a_quotation_mark_far_down_a_tsv_is_text_too(tmp_path):
    rows = [["1", "x" * 500, "5"]] * 3000 + [["2", '"Cheap, they said', "4"], ["3", 'Fits a 15"', "1"]]
    assert rows_of(tmp_path / "a.tsv", "\n".join(map("\t".join, [HEADER, *rows]))) == rows


def test_a_tsv_may_quote_a_line_break_in_its_last_column(tmp_path):
    assert rows_of(tmp_path / "a.tsv", 'id\ttext\n1\t"a\nb"\n2\tc\n') == [["1", "a\nb"], ["2", "c"]]


def table_of(folder, content):
    (folder / "a.csv").write_text(content, encoding="utf-8", newline="")
    return read_table(folder / "a.csv")


def said(table):
    return " ".join(map(str, table.notes))


@pytest.mark.parametrize(
    ("content", "faulty"),
    [
        ("id,text,rating\n1,Good,5\n2,The burger was", [3]),
        ("id,text,rating\n1,Good\nand hot,5\n2,Fine,4\n", [2, 3]),
        ("id,text,rating\n1,Good\nand hot,5\n2,Fine,4\n3,Bad\nand\ncold,1\n", [2, 3, 5, 6, 7]),
        ("user,text,product\nal,Good\nand hot,Pizza\nbo,Fine,Tea\n", [2, 3]),
        ("text,rating\nGood\nand hot,5\nFine,4\nBad\nand cold,1\n", [2, 5]),
        ("id,rating,text\n1,5,Good\nand hot\n2,4,Fine\n3,1,Bad\nand cold, too\n", [3, 6]),
        ("id,text,rating\n1,Good,5\n2,Fine,4\nTotal,,9\n", [4]),
        ("id,text,rating\n1,Good,5\n2,Fine,4\nAverage,,4.5\n", [4]),
        ("text,rating\nGood,5\nAverage,3\n", []),
        ("name,rating,text\nAnn,5,Good\nBob,1,Bad\nSuma,4,\n", []),
        ("text,rating,image\nGood,5\nBad,1\nFine,4,a.png\nHot,5\n", []),
        ("user,text,image\nal,Good\nbo,Bad\ncy,Fine\ndi,Hot,a.png\n", []),
        ("text,image\nGood\nFine,a.png\nBad\n", []),
        ("id,text,rating,image\n1,Good,5\n2,Bad,1\n3,Fine,4,a.png\n4,The bur", [5]),
    ],
)
def test_totals_and_short_rows_are_faulty_unless_the_exporter_omits_empty_cells(tmp_path, content, faulty):
    table = table_of(tmp_path, content)
    faults = [row.fault for row in table if row.fault]
    assert [int(re.search(r"line (\d+)", fault)[1]) for fault in faults] == faulty
    assert len(list(table)) == len(table) >= len(content.splitlines()) - 2


@pytest.mark.parametrize(
    "content",
    [
        'id,text,stars,by\n1,"Big,5,Al\n2,Fine,4,Bo\n3,Fits a 15",1,Cy\n',
        'id,stars,text\r\n1,5,"Big, they said\r\n2,1,Not big"\r\n3,4,Fine\r\n',
        'text;stars\n"Big;5\nFine;4\nSo they say";1\n',
        'id,text\n1,"Big\n2,So they say"\n',
        'user,rating,text\nal,5,"Big,fast too\nbo,1,It broke\ncy,2,So they say"\ndi,4,Fine\n',
        'user,text,rating\nal,"Big, 5\nbo, It broke, 1\ncy, So they say", 2\ndi, Fine, 4\n',
        'title,text,item\nLove it so very much,"Big,Mug\nNot what I had hoped for,So they say",Pot\n',
        'user,text\nal,"Big\nbo,So they say"\ncy,"Fine, thanks"\n',
        'rating,text\n5,"Big\n1,It broke\n2,So they say"\n4,"Hot\nand cheap"\n',
        'user,text\nal,"Big\nbo,Fits a 15"\n',
        'user,text\ral,"Big\rbo,Fine\r\rcy,So they say"\r',
        'id,title,text,stars\n1,"Big,Good,5\n2,Fine,Fits a 15",4\n3,Hot,Good,5\n',
    ],
)
def test_rows_that_stray_quotation_marks_join_are_refused(tmp_path, content):
    with pytest.raises(InputError, match="quotation marks join line 2 .*xlsx"):
        list(table_of(tmp_path, content))


@pytest.mark.parametrize(
    "content",
    [
        'id,text,stars,by\n1,"Hot, fresh, big\nand cheap, too",5,Al\n',
        'id,user,stars,text\n1,al,5,"It comes in\nred,green,blue,black"\n',
        'user,item,title,text\nann,Mug,Hi,"Good mug\nnice,cheap,fast delivery,thanks"\n',
        'text,stars\n"Nota 9,5\nÓtimo",5\n',
        'text,shop\n"It is good for the price,really\nbut it came late\nso late,very late\nthanks",north\n',
        'id,text\n7,"Pros:\n1,cheap\n2,fast"\n',
        'text\n"Good.\nHot,fresh.\nCheap."\n',
    ],
)
def test_a_review_of_several_lines_is_one_row(tmp_path, content):
    table = table_of(tmp_path, content)
    assert ([row.fault for row in table], said(table)) == ([None], "")


@pytest.mark.parametrize(
    ("content", "size"),
    [
        ("Çok güzel!\nİlk yıkamada rengi soldu.\nKargo ertesi gün geldi.\n", 1),
        ("Good, hot and cheap\nIt came late and cold\nFine; a bit salty\nSoft, warm, and sweet\n", 1),
        ("すぐに沸いて満足です\n二日で壊れて返事もない\n", 1),
        ("Good\nBad\nGood\n", 1),
        ("Guest\nFine\nGuest\n", 1),
        ("Name,5\nBad,1\n", 2),
        ("Good,5\nBad,1\n", 2),
        ("It came late and cold.,\nIt was hot and good.,a.png\nIt was fine for me.,b.png\n", 2),
        ("Guest;Text;5;2024-03-01\nAl;Bad;1;2024-03-02\n", 4),
        ("1,Good,\n2,Bad,a.png\n3,Fine,b.png\n", 3),
        ("Al,Kettle,Good\nBo,Kettle,Bad\nCy,Mug,Fine\n", 3),
        ("user1,Product 1,The lid does not close well.\nuser2,Product 2,It boils very fast.\n", 3),
    ],
)
def test_a_file_without_a_header_keeps_its_first_review(tmp_path, content, size):
    table = table_of(tmp_path, content)
    assert table.columns == [f"column_{number + 1}" for number in range(size)]
    assert len(table) == len(content.splitlines()) and "no header" in said(table)


@pytest.mark.parametrize(
    "header",
    [
        "Arvostelu,Tähdet",
        "Mitä pidit tuotteesta ja sen toimituksesta?,Kuinka monta tähteä antaisit",
        "Tell us about your stay.,Q2",
        "0,1",
        "Miten viihdyit meillä.,Anna tähdet.",
        "Tell us about your stay.",
        "Arvostelu",
        "What did you think of the product?",
    ],
)
def test_a_header_in_unknown_words_is_no_review(tmp_path, header):
    rows = ["Se toimii todella hyvin.", "Hajosi heti kahden päivän jälkeen."]
    table = table_of(tmp_path, "\n".join([header, *(row + ",5" * header.count(",") for row in rows)]))
    assert (table.columns, len(table)) == (header.split(","), 2)


def test_a_first_row_that_may_be_either_is_quoted(tmp_path):
    assert "'Harika', is taken for the header" in said(table_of(tmp_path, "Harika\nKargo çok geç geldi.\n"))
    assert "'Good, about 5', is taken" in said(table_of(tmp_path, "Good,about 5\nBad,1\nFine,4\n"))


@pytest.mark.parametrize("header", ["id,text,rating", "Nr,Review Body,Stars"])
def test_reviews_that_were_sorted_above_the_header_are_read(tmp_path, header):
    table = table_of(tmp_path, f"Shop\n1,Good,5\n{header}\n2,Bad,1\n")
    assert [list(row.values()) for row in table] == [["1", "Good", "5"], ["2", "Bad", "1"]]


def test_a_title_that_may_be_a_review_is_quoted(tmp_path):
    table = table_of(tmp_path, "Reviews in all,2\ntext,rating\nGood,5\nBad,1\n")
    assert len(table) == 2 and "'Reviews in all, 2', is left out" in said(table)


@pytest.mark.parametrize(
    "written",
    [
        "04-May 05-May",
        "5-Apr 5-May",
        "May-04 May-05",
        "4/5/2025 5/5/2025",
        "2025-04-05 2025-05-05",
        "04.Mai 05.Mai",
    ],
)
def test_ratings_that_a_spreadsheet_made_dates_of_are_recovered(tmp_path, written):
    table = table_of(tmp_path, "text,date,Stars\n" + "".join(f"Good,{d},{d}\n" for d in written.split()))
    assert [(row["date"], row["Stars"]) for row in table] == list(
        zip(written.split(), ["4/5", "5/5"], strict=True)
    )


def test_a_date_among_bare_ratings_is_not_guessed_at(tmp_path):
    table = table_of(tmp_path, "text;rating\nGut;04.05.2025\nSuper;5\n")
    assert [row["rating"] for row in table] == ["04.05.2025", "5"]
    assert "'rating' holds dates" in said(table)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        (
            "a.csv",
            '<!DOCTYPE html>\n<html lang="en"><title>Sign in, please</title>\n<p>Hi',
            "Sign in, please",
        ),
        ("a.xlsx", "\n<html><body><h1>Session expired</h1></body></html>", "Session expired"),
        ("a.csv", '{"error": "Invalid token", "code": 401}', "Invalid token"),
        ("a.csv", "error,message\nauth,Invalid token\n", "Invalid token"),
        ("a.tsv", "403 Forbidden\nYou may not see this page.\n", "You may not"),
        ("a.csv", "Please sign in first.", "Please sign in"),
    ],
)
def test_a_failed_download_is_refused_in_its_own_words(tmp_path, name, content, words):
    with pytest.raises(InputError, match=f"'.*{words}.*download the export again|JSON.*{words}"):
        rows_of(tmp_path / name, content)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_broken_byte_is_named_by_its_line(tmp_path, ending):
    with pytest.raises(InputError, match="line 3 is not utf-8 text, or has a broken .* after 'Good '"):
        rows_of(tmp_path / "a.csv", ending.join([b"text", b"Caf\xc3\xa9 \xf0\x9f", b"Good \x8d", b"Fine"]))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_that_failed_is_not_advised(tmp_path, encoding):
    with pytest.raises(InputError, match=f"line [12] is not {encoding} text.*cp932") as raised:
        rows_of(tmp_path / "a.csv", "text\n満足、です\n".encode("cp932"), encoding=encoding)
    assert encoding not in re.findall(r"[\w-]+", raised.value.advice)


def test_a_title_with_commas_is_not_a_platforms_header(tmp_path):
    content = "Shop, May, all stars, by date\nReview Body,Stars\nGood,5\nBad,1\n"
    assert rows_of(tmp_path / "a.csv", content) == [["Good", "5"], ["Bad", "1"]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("name", "content"), [("a.csv", "id,text\n1,a\n"), ("a.json", '[{"text": "a"}]')])
def test_utf_16_gets_a_message_that_names_the_option(tmp_path, encoding, name, content):
    with pytest.raises(InputError, match="--encoding .*utf-16"):
        rows_of(tmp_path / name, content.encode(encoding))


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.csv", b"text\nGo\x00od \xf0\x9f\x98\nNext", None),
        ("a.csv", b"text\nGood \xed\xa0\xbd\nNext", None),
        ("a.csv", "text\nGood \ud83d\nNext".encode("utf-16", "surrogatepass"), "utf-16"),
        ("a.jsonl", rb'{"text": "Go\u0000od \ud83d"} {"text": "Next"}', None),
    ],
)
def test_nul_and_half_an_emoji_cost_nothing(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content)
    table = read_table(tmp_path / name, encoding=encoding)
    assert list(map(ReviewReader(table), table)) == [{"text": "Good"}, {"text": "Next"}]


def test_a_line_like_a_row_is_chance_in_a_file_that_quotes_other_line_breaks(tmp_path):
    assert len(table_of(tmp_path, 'pros,cons\nBig,"Loud\nCold,Dark"\nNew,"Far\nand dear"\n')) == 2


def test_the_further_headers_of_a_survey_are_no_reviews(tmp_path):
    content = (
        'Q1,Q2\nHow many stars?,Why?\n"{""ImportId"":""QID1""}",{}\n5,It was all clean.\n1,It was loud.\n'
    )
    assert rows_of(tmp_path / "a.csv", content) == [["5", "It was all clean."], ["1", "It was loud."]]


def test_dashes_are_a_review_where_a_text_belongs_and_else_a_rule(tmp_path):
    content = "id,text,rating\n---,---,---\n1,Good,5\n,---,\n-----\n---,,\n"
    assert rows_of(tmp_path / "a.csv", content) == [["1", "Good", "5"], ["", "---", ""]]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Name,Shop,Please describe your experience.", None),
        ("Name,Shop,A few words on the visit.", None),
        ("Kuka,Missä,Kerro meille käynnistäsi.", {"text": "Kerro meille käynnistäsi."}),
    ],
)
def test_a_forms_request_is_a_heading(tmp_path, header, columns):
    content = f"{header}\nAnn,Leeds,The food was cold.\nBob,York,It was a quick lunch.\n"
    assert [row[0] for row in rows_of(tmp_path / "a.csv", content, columns=columns)] == ["Ann", "Bob"]
