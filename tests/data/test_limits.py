"""Files that expand without end are refused in one line, under a cap on memory and processor time."""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from mmreview import InputError, read_table

CAPPED = """
import resource, sys
sys.argv[0] = "mmreview"  # As the command does, leave torch out.
from mmreview import InputError, read_table
resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        print(len(read_table(path)))
    except InputError as error:
        print(error)
"""


def packed(path, start, filler):
    """Members of a gzip file follow one another, so a gigabyte is quickly made."""
    path.write_bytes(gzip.compress(start) + gzip.compress(filler * (10**7 // len(filler))) * 100)
    return path


def workbook(path, part, after, filler):
    with xlsxwriter.Workbook(path.with_name("plain.xlsx")) as book:
        book.add_worksheet().write_column(0, 0, ["text", "Good"])
    with (
        zipfile.ZipFile(path.with_name("plain.xlsx")) as plain,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive,
    ):
        for name in plain.namelist():
            content = plain.read(name)
            archive.writestr(name, content.replace(after, after + filler) if part in name else content)
    return path


def spread(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for cell in [(0, 0, "text"), *cells]:
            sheet.write_string(*cell)
    return path


def repeated(path, row, cell):
    """An ods file says how often a row or a cell repeats."""
    with (
        zipfile.ZipFile(Path(__file__).with_name("reviews.ods")) as plain,
        zipfile.ZipFile(path, "w") as archive,
    ):
        added = (
            f'<table:table-row table:number-rows-repeated="{row}">'
            f'<table:table-cell table:number-columns-repeated="{cell}" '
            'office:value-type="float" office:value="1"/></table:table-row></table:table>'
        )
        for name in plain.namelist():
            archive.writestr(name, plain.read(name).replace(b"</table:table>", added.encode()))
    return path


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems don't enforce the cap")
def test_what_unpacks_without_end_is_refused(tmp_path):
    paths = [
        packed(tmp_path / "cell.csv.gz", b"id,text\n1,", b"a"),
        packed(tmp_path / "lines.csv.gz", b'id,text\n1,"', b"a" * 999 + b"\n"),
        packed(tmp_path / "cells.tsv.gz", b"id\ttext\n", b"\t"),
        packed(tmp_path / "text.jsonl.gz", b'{"text": "', b"a"),
        packed(tmp_path / "deep.json.gz", b'{"reviews": ', b"["),
        packed(tmp_path / "lists.jsonl.gz", b'{"text": "a"}\n{"image": [', b"[],"),
        packed(tmp_path / "reply.json.gz", b'{"reviews": [{"image": [', b"[],"),
        workbook(tmp_path / "text.xlsx", "sharedStrings", b"Good", b"a" * 11_000_000),
        workbook(tmp_path / "cells.xlsx", "sheet1", b'<row r="2" spans="1:1">', b"<c/>" * 3_000_000),
        workbook(
            tmp_path / "texts.xlsx",
            "sharedStrings",
            b'uniqueCount="2">',
            b"<si><t>%s</t></si>" % (b"a" * 10**6) * 101,
        ),
        repeated(tmp_path / "far.ods", 1_000_000, 90),
        spread(tmp_path / "far.xlsx", [(1_000_000, 90, "a")]),
        spread(tmp_path / "farthest.xlsx", [(1_048_575, 16_383, "a")]),
        spread(
            tmp_path / "again.xlsx", [(row, 0, text) for text in ["a" * 32_000] for row in range(1, 20_000)]
        ),
    ]
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True)
    assert run.returncode == 0, (run.stdout, run.stderr)
    for path, line in zip(paths, run.stdout.splitlines(), strict=True):
        assert line.startswith(str(path)) and "limit" in line


@pytest.mark.parametrize("depth", [101, 900, 100_000])
def test_deep_json_is_refused_with_its_line(tmp_path, depth):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"text": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match="line 2 is nested deeper than the limit"):
        read_table(tmp_path / "a.jsonl")
