import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreview import InputError, audit, read_table, scan_file, write_table
from mmreview.data.formulas import inert, restored
from mmreview.data.writing import check_output

SUFFIXES = ["csv", "tsv", "json", "jsonl", "csv.gz", "jsonl.gz", "parquet", "xlsx"]
AWKWARD = [
    "007",
    "123456789012345678901",
    "NA",
    "1e5",
    "=1+1",
    " a ",
    'a,"b"\r\n;c',
    "<r>a & b</r>",
    "_x0041_",
    "\x01😀",
]


def hold_open(monkeypatch, held):
    """As Windows treats a file that Excel has open: it can be read, but not written or replaced."""
    opened, replaced = Path.open, Path.replace

    def refuse(path):
        if path == held:
            raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(
        Path,
        "open",
        lambda path, mode="r", *rest, **options: (
            (mode not in ("r", "rb") and refuse(path)) or opened(path, mode, *rest, **options)
        ),
    )
    monkeypatch.setattr(Path, "replace", lambda path, target: refuse(target) or replaced(path, target))


def round_trip(rows, path):
    write_table(rows, path)
    return list(read_table(path))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_text_comes_back_as_it_went_in(tmp_path, suffix):
    rows = [{"id": value, "text": "t"} for value in AWKWARD]
    assert round_trip(rows, tmp_path / f"a.{suffix}") == rows


@given(st.sampled_from(SUFFIXES[:-1]), st.lists(st.text(), min_size=1, max_size=5))
def test_any_text_survives_a_round_trip(tmp_path_factory, suffix, texts):
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    assert round_trip(rows, tmp_path_factory.getbasetemp() / f"any.{suffix}") == rows


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_21_digit_number_keeps_its_digits(tmp_path, suffix):
    rows = [{"user": 123456789012345678901, "item": 2**53 + 1}, {"user": 5, "item": 0.5}]
    first = round_trip(rows, tmp_path / f"a.{suffix}")[0]
    assert (str(first["user"]), str(first["item"])) == ("123456789012345678901", "9007199254740993")


def test_a_spreadsheet_holds_no_formula_or_link(tmp_path):
    texts = ["=SUM(A1:A2)", "{=A1}", "+1", "@home", "http://example.com"]
    write_table([{"=text": text} for text in texts], tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (text, "s", None) for text in ["=text", *texts]
    ]


def test_a_cell_too_long_for_a_spreadsheet_is_refused_and_not_cut(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'text' does not fit in xlsx"):
        write_table([{"text": "a"}, {"text": "a" * 40_000}], tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_parquet_takes_its_types_from_all_rows(tmp_path):
    early = {"pics": [], "stars": 4, "mixed": 1, "when": datetime.datetime(2024, 1, 2), "details": {}}
    late = {**early, "pics": [{"url": ["u"]}], "stars": 4.5, "mixed": "one"}
    rows = round_trip([early] * 200 + [late], tmp_path / "a.parquet")
    assert rows[0] == {**early, "mixed": "1", "details": "{}"}
    assert rows[-1] == {**late, "details": "{}"}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_half_an_emoji_is_written_as_its_escape(tmp_path, suffix):
    (row,) = round_trip([{"text": "cut \ud83d"}], tmp_path / f"a.{suffix}")
    assert row["text"] == ("cut \ud83d" if suffix == "jsonl" else "cut \\ud83d")


def test_json_output_is_strict_json(tmp_path):
    write_table([{"a": float("nan"), "b": b"\xff", "c": datetime.date(2024, 1, 2)}], tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text()) == [
        {"a": None, "b": "data:application/octet-stream;base64,/w==", "c": "2024-01-02"}
    ]


@pytest.mark.parametrize("suffix", ["csv", "json.gz", "xlsx"])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, suffix):
    def failing():
        yield {"text": "new"}
        raise OSError("disk full")

    path = tmp_path / f"a.{suffix}"
    write_table([{"text": "old"}], path)
    with pytest.raises(OSError, match="disk full"):
        write_table(failing(), path, columns=["text"])
    assert (list(tmp_path.iterdir()), list(read_table(path))) == ([path], [{"text": "old"}])


def test_an_output_may_not_replace_its_input(tmp_path):
    write_table([{"text": "a"}], tmp_path / "a.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "a.csv")
    with pytest.raises(InputError, match="is the input file"):
        check_output(tmp_path / "a.csv", source=tmp_path / "link.csv")


FORMULAS = [
    "=1",
    "+1+1",
    "@SUM(1,1)",
    "-2+3",
    "@5",
    " =A1",
    "\t=A1",
    "\r=A1",
    "\ufeff=1",
    "\uff1d1",
    "\uff0b1+1",
]
INNER_FORMULAS = ["a;=1+1;b", 'a;"=1+1', "a\n-2+3", "a\r\n @A1", "a\t+A1", "a,=1+1,b", "a;-5"]
_TRICKY = st.text("''\"=+-@\uff1d;,\t\r\n .e1)]a\0", max_size=12)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_whichever_delimiter_a_spreadsheet_expects(tmp_path, suffix, delimiter):
    rows = [{"=id": text, "text": text, "-x": "2+3"} for text in FORMULAS + INNER_FORMULAS]
    assert round_trip(rows, path := tmp_path / f"a.{suffix}") == rows
    with path.open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith((*"=+-@\uff1d\uff0b", "\ufeff"))]


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "text", ["-5", "+3.5", "-1e-3", "-1,5", "-5%", "-", "a=b", "'tis", "'-5", "ok ;-)", "[0.1, -0.2, -3e-05]"]
)
def test_numbers_and_harmless_text_are_written_and_read_as_they_are(text, delimiter):
    assert inert(text, delimiter) == restored(text, delimiter) == text


@settings(max_examples=500)
@given(_TRICKY, st.sampled_from(",;\t|"))
def test_the_apostrophes_come_off_exactly(text, delimiter):
    assert restored(inert(text, delimiter), delimiter) == text


@given(st.sampled_from(["csv", "tsv"]), st.lists(_TRICKY, min_size=1, max_size=5))
def test_writing_what_was_read_adds_no_apostrophes(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"marked.{suffix}"
    rows = [{"id": str(number), "text": text} for number, text in enumerate(texts)]
    read, written = round_trip(rows, path), path.read_bytes()
    assert read == rows == round_trip(read, path) and path.read_bytes() == written


def test_a_file_from_elsewhere_keeps_its_formulas_and_apostrophes(tmp_path):
    texts = ["=1+1", "- small", "'tis good", "'quoted'", "['a.jpg','-b.jpg']"]
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f'1,"{text}"\n' for text in texts))
    assert [row["text"] for row in read_table(tmp_path / "a.csv")] == texts


@pytest.mark.parametrize("run", [audit, scan_file])
def test_too_many_columns_for_a_spreadsheet_are_refused_before_a_model_loads(tmp_path, monkeypatch, run):
    monkeypatch.setattr("mmreview.batch.engine.sole_writer", lambda path: pytest.fail("it began"))
    monkeypatch.setattr("mmreview.data.writing.XLSX_COLUMNS", 5)
    rows = [{"text": "Cold and late.", "image": None, "rating": 1}]
    with pytest.raises(InputError, match=r"would have \d+ columns, and xlsx holds 5"):
        run(rows, tmp_path / "a.xlsx")


def test_a_spreadsheet_takes_its_last_column_and_no_more(tmp_path):
    row = {f"c{number}": number for number in range(16_384)}
    write_table([row], tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="would have 16,385 columns"):
        write_table([row | {"more": None}], tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["a" * 245 + ".csv", "a" * 300 + ".csv", "file/a.csv", "dangling/a.csv"])
def test_an_output_that_cannot_be_made_is_refused_at_the_start(tmp_path, name):
    (tmp_path / "file").touch()
    (tmp_path / "dangling").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="can't be written"):
        check_output(tmp_path / name)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["flags.xlsx", "report.html"])
def test_an_output_that_is_open_in_excel_is_refused_at_the_start(tmp_path, monkeypatch, name):
    (tmp_path / name).touch()
    hold_open(monkeypatch, tmp_path / name)
    with pytest.raises(InputError, match=f"{name} is open in another program"):
        audit([{"text": "Cold and late."}], tmp_path / "flags.xlsx", report=tmp_path / "report.html")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_output_that_is_opened_meanwhile_is_saved_beside_it(tmp_path, monkeypatch):
    for name in ("a.csv.gz", "a-2.csv.gz"):
        write_table([{"text": "old"}], tmp_path / name)
    hold_open(monkeypatch, tmp_path / "a.csv.gz")
    with pytest.raises(
        InputError, match=r"open in another program, so the new one is saved as .*a-3\.csv\.gz"
    ):
        write_table([{"text": "new"}], tmp_path / "a.csv.gz")
    found = {path.name: next(iter(read_table(path)))["text"] for path in tmp_path.iterdir()}
    assert found == {"a.csv.gz": "old", "a-2.csv.gz": "old", "a-3.csv.gz": "new"}
