"""What a reader has to say reaches every result and page, and a row with a fault is never judged."""

import html
import logging
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from mmreview import InputError, audit, read_table, scan_file, survey_audit, survey_file, write_table
from mmreview.batch.audit.input import AuditInput
from mmreview.cli import main
from mmreview.data.columns.fields import Column
from mmreview.data.tables import Table
from mmreview.store.database import Store
from mmreview.store.reviews import contents, is_current, with_id
from tests.moderation.queues import served

pytestmark = pytest.mark.slow

LONG = "We ordered the large pizza on a wet Friday evening, and it came hot within twenty minutes of calling."
WHOLE = f'id,user,text,rating\n1,ann,"{LONG}",5\n2,bob,Cold soup.,1\n3,cy,"{LONG}",4\n'
CUT = WHOLE.removesuffix(",4\n") + "\n"
CODES = "\x1b]0;x\x07\x1b[2J\x9b\r\b\u202e"


def saved(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path


def page(path):
    return html.unescape(path.read_text(encoding="utf-8"))


def notes(result):
    return [note for table in result.tables for note in table.notes]


def is_inert(text):
    return all(character.isprintable() or character == "\n" for character in text)


@pytest.fixture
def passed_over(monkeypatch):
    """By input, the columns that look like it."""
    columns = {}
    monkeypatch.setattr(Table, "candidates", lambda _, name: list(map(Column, columns.get(name, ()))))
    return columns


def test_an_audit_carries_the_columns_and_notes_of_each_file_and_of_the_items(tmp_path, caplog):
    first = saved(tmp_path / "a.csv", f'body,item,time\n"{LONG}",7,03/04/2024\nFine.,8,05/04/2024\n')
    second = saved(tmp_path / "b.csv", "text,item,image\nGood.,7,https://shop.test/1.jpg\n")
    items = saved(tmp_path / "items.csv", "id,title\n7,Pizza\n")
    with caplog.at_level(logging.INFO, "mmreview"):
        found = audit([first, second], items=items, checks="reuse", report=tmp_path / "r.html")

    assert [table.file_name for table in found.tables] == ["a.csv", "b.csv", "items.csv"]
    assert found.tables[0].columns["text"] == "body" and "Columns: text=body" in caplog.text
    assert found.tables[2].columns == {"item": "id", "item_title": "title"}
    times, changed, *_, urls, lacking = notes(found)
    assert "text has changed from 'body' to 'text'" in changed.cause
    assert "'time'" in times.cause and times.option == "dates" and "--dates" not in times.cause
    assert "1 row had photo URLs" in urls.cause and "lacks 1 of the 2 items" in lacking.cause
    for note in (times, urls, lacking):
        assert str(found).count(str(note)) == caplog.text.count(str(note)) == 1
        assert str(note) in page(tmp_path / "r.html")
    assert "text=body" in str(found) and "<bdi>body</bdi>" in page(tmp_path / "r.html")
    assert str(times) in str(survey_audit(first, checks="reuse"))


def test_one_runs_notes_are_not_said_of_the_tables_next(tmp_path):
    rows = [{"text": "Fine.", "remark": "Cold."}]
    audit(read_table(rows, columns={"text": "remark"}), store=tmp_path / "s.db", checks="reuse")
    table = read_table(rows)
    assert "Columns as before: text=remark" in str(audit(table, store=tmp_path / "s.db", checks="reuse"))
    assert not notes(audit(table, checks="reuse"))


def test_a_terminal_shows_each_note_once_and_no_control_code(tmp_path):
    rows = [{f"body{CODES}": LONG, "photo": f"https://shop.test/{CODES}.jpg"}]
    write_table(rows, source := tmp_path / "a\x1b[2J.json" if os.name == "posix" else tmp_path / "a.json")
    command = [
        "audit",
        source,
        "-o",
        tmp_path / "o.csv",
        "--checks",
        "reuse",
        "--text-column",
        f"body{CODES}",
    ]
    command += ["--column", "title=", "--report", tmp_path / "r\u202e.html"]
    run = subprocess.run(
        [sys.executable, "-m", "mmreview", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=True,
    )
    shown = run.stdout.decode()
    assert shown.count("Columns: ") == shown.count("had photo URLs") == 1
    assert "100%" in shown and not {*shown} & {*"\x1b\x07\x9b\b\u202e"}


def test_a_log_of_stderr_alone_has_the_columns_and_notes_too(tmp_path, capfd):
    source = saved(tmp_path / "a.csv", f'body,image\n"{LONG}",https://shop.test/1.jpg\n')
    assert main(["audit", str(source), "-o", str(tmp_path / "o.csv"), "--checks", "reuse"]) == 0
    assert all("Columns: text=body" in said and "had photo URLs" in said for said in capfd.readouterr())


def test_a_terminal_is_told_of_a_note_that_a_failure_kept_from_the_summary(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    source = saved(tmp_path / "a.csv", "text,item\nFine.,7\n")
    items = saved(tmp_path / "items.csv", "item,title\n8,Pizza\n")
    assert main(["audit", str(source), "-o", str(items), "--items", str(items), "--checks", "reuse"]) == 2
    assert capsys.readouterr().err.count("lacks 1 of the 1 items") == 1


def test_results_errors_and_log_records_hold_no_control_codes(tmp_path, caplog, capsys):
    rows = [{f"body{CODES}": LONG, "user": f"{name}{CODES}", "image": f"{name}{CODES}.png"} for name in "ab"]
    found = audit(read_table(rows, columns={"text": f"body{CODES}"}, image_folder=tmp_path), checks="reuse")
    assert found.worst and found.errors == 2 and is_inert(str(found))
    with pytest.raises(InputError) as error:
        read_table(tmp_path / f"a{CODES}.csv")
    logging.getLogger("mmreview.data.notes").warning("Of %s.", CODES)
    logging.getLogger("other").warning("%s", CODES)
    assert is_inert(str(error.value)) and is_inert(caplog.messages[-2]) and caplog.messages[-1] == CODES
    with pytest.raises(SystemExit):
        main(["scan", "a.csv", f"b{CODES}.csv"])
    assert is_inert(capsys.readouterr().err)


@pytest.mark.parametrize("heading", ["Wert", 'it\'s $(so) `so`; & "so"'])
def test_a_skipped_check_names_the_column_that_looks_like_its_input(passed_over, tiny_bert, heading):
    passed_over["image"] = [heading]
    rows = [{"text": "Fine.", heading: "x"}]
    [note] = notes(audit(rows, text_model=tiny_bert))
    assert note.cause.startswith("The photo check is skipped") and note.value == f"image={heading}"
    assert shlex.split(note.advice.partition(" add ")[2]) == ["--column", note.value]
    with pytest.raises(InputError, match="can't be checked") as error:
        audit(rows, checks="photo")
    assert error.value.advice == note.advice
    assert not notes(audit(read_table(rows, columns={"image": ""}), text_model=tiny_bert))


@pytest.mark.parametrize("name", ["user", "item", "time"])
def test_a_column_that_would_strengthen_the_checks_is_named(passed_over, name):
    passed_over[name] = ["foo"]
    assert f"add --column {name}=foo" in str(audit([{"text": "Fine.", "foo": "x"}], checks="reuse"))


def test_a_tie_that_stops_nothing_is_named(tiny_pipeline, tmp_path):
    rows = [{"text": "Fine.", "image": None, "stars": 5 - n % 2, "score": 5 - n % 3} for n in range(9)]
    for found in (audit(rows, checks="reuse"), scan_file(rows, tmp_path / "o.csv", model=tiny_pipeline)):
        [note] = notes(found)
        assert "'stars'" in note.cause and "'score'" in note.cause and note.value.startswith("rating=")


def test_a_short_row_is_an_error_that_names_its_cause_and_is_never_judged(tmp_path, tiny_bert):
    source, report = saved(tmp_path / "a.csv", CUT), tmp_path / "r.html"
    fault = list(read_table(source))[2].fault
    for resumed in (0, 3):
        found = audit(
            source, tmp_path / "o.csv", checks="reuse,content", text_model=tiny_bert, sample=3, report=report
        )
        *whole, cut = found
        assert found.resumed == resumed and [row["reuse_status"] for row in whole].count("conflictive") == 0
        assert (cut["text"], cut["error"], cut["sample"].lower()) == (LONG, fault, "false")
        assert cut["status"] == cut["reuse_status"] == cut["content_status"] == "error"
        assert fault in str(found) and fault in page(report)
    assert f"Row 3: {fault}" in html.unescape(served(found.output).get("/").text)


def test_short_rows_of_several_files_all_come_back(tmp_path):
    files = [saved(tmp_path / f"{n}.csv", f"id,text,rating\n{n},Fine {n}.,5\n1{n},It was n") for n in (1, 2)]
    found = audit(files, checks="reuse")
    assert [(row["id"], row["status"] == "error") for row in found] == [
        *(("1", False), ("11", True), ("2", False), ("12", True))
    ]


def test_a_short_row_leaves_the_stores_whole_copy_as_it_was(tmp_path, store):
    def third():
        with Store(store) as opened:
            [number] = with_id(opened, "3")
            return contents(opened, [number]), is_current(opened, number)

    whole = saved(tmp_path / "a.csv", WHOLE)
    before, kept = list(audit(whole, store=store, checks="reuse")), third()
    cut = audit(saved(tmp_path / "b.csv", CUT), tmp_path / "o.csv", store=store, checks="reuse")
    assert list(cut)[2]["status"] == "error" and third() == kept
    assert "could not be read" in served(cut.output).get("/").text
    assert list(audit(whole, store=store, checks="reuse")) == before


def test_a_scan_gives_a_short_row_its_cause_and_no_verdict(export, tiny_pipeline):
    source = saved(export.with_name("a.csv"), "text,image,id\nA cake.,cake.png,1\nA pizza.,cake.png")
    fault, report = list(read_table(source))[1].fault, export.with_name("r.html")
    found = scan_file(source, export.with_name("o.jsonl"), model=tiny_pipeline, report=report, threshold=0)
    cut = list(read_table(found.output))[1]
    assert (cut["status"], cut["error"], cut["views"]) == ("error", fault, [])
    assert fault in str(notes(found)[0]) and str(notes(found)[0]) in page(report)
    assert fault in str(survey_file(source, model=tiny_pipeline))


UNUSABLE = ["https://shop.test/1.jpg", "gone.png", "../outside.png", "broken.png", "data:,", {"a": 1}]


@pytest.fixture
def shop(tmp_path, examples):
    shutil.copy(examples / "cake.png", tmp_path)
    (tmp_path / "broken.png").write_bytes((examples / "cake.png").read_bytes()[:300])
    return lambda rows: read_table(rows, image_folder=tmp_path)


@pytest.mark.parametrize("photo", UNUSABLE)
def test_an_unusable_listing_photo_costs_only_itself(shop, tiny_zero_shot, tiny_bert, tmp_path, photo):
    def results(found):
        return [(row["status"], row["conflict"], row["error"]) for row in found]

    rows = [{"text": "A cake.", "item": "7", "image": image} for image in ("cake.png", None)]
    options = {"model": tiny_zero_shot, "text_model": tiny_bert, "checks": "photo,listing,reuse"}
    listed = shop([row | {"item_image": photo} for row in rows])
    own = audit(listed, **options)
    apart = audit(shop(rows), items=shop([{"item": "7", "image": photo}]), **options)
    assert results(own) == results(apart) == results(audit(shop(rows), **options))
    assert own.errors == 0 and own.tables[0].notes == notes(own) and apart.tables[1].notes == notes(apart)

    scanned = scan_file(listed, tmp_path / "o.csv", model=tiny_zero_shot)
    assert scanned.errors == 0
    assert all("Listings' photos" in note.cause for [note] in map(notes, (own, apart, scanned)))


def test_a_programs_own_log_gets_no_control_code_from_a_heading(caplog):
    caplog.set_level(logging.INFO, "mmreview")
    table = read_table([{"text": LONG, f"photo {CODES}": f"{name}.png"} for name in "ab"])
    assert table.find("image") and list(table)
    assert "image=photo" in caplog.text and all(map(is_inert, caplog.messages))


def test_ids_that_pandas_wrote_as_decimals_are_the_same_items_and_users():
    rows = [{"user": "7", "item": "1001", "text": LONG}, {"user": "7.0", "item": "1001.0", "text": LONG}]
    for name in ("1001", "1001.0"):
        source = AuditInput([read_table(rows)], [{"item": name, "title": "Pizza"}])
        read = {(one.user, one.item, one.item_title) for one in map(source.review, source)}
        assert read == {("7", "1001", "Pizza")} and not list(source.items.notes)
