import subprocess
import sys

import pytest

from mmreview import read_table
from mmreview.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_bytes("Body;Pic\nCafé;burger.png\n=1+1;\n".encode("cp1252"))
    (tmp_path / "plain.csv").write_text("text,image\na,\n")


def test_the_examples_are_scanned_with_a_summary_a_bar_and_a_report(tiny_model, examples, tmp_path, capsys):
    command = ["scan", "--examples", "-o", "flags.csv", "--report", "flags.html", "--threshold", "0"]
    assert main([*command, "--model", str(tiny_model)]) == 0
    printed, rows = capsys.readouterr(), len(read_table(examples / "reviews.csv"))
    assert f"Wrote {rows} rows to flags.csv" in printed.out and "Most conflictive" in printed.out
    assert f"{rows}/{rows}" in printed.err and len(read_table("flags.csv")) == rows
    assert "data:image/" in (tmp_path / "flags.html").read_text()


def test_options_name_the_columns_the_encoding_and_the_image_folder(tiny_model, examples, capsys):
    table = [
        "--text-column",
        "body",
        "--column",
        "image=PIC",
        "--encoding",
        "cp1252",
        "--image-folder",
        str(examples),
    ]
    assert main(["scan", "in.csv", "-o", "out.csv", "--model", str(tiny_model), *table]) == 0
    assert [(row["Body"], bool(row["image_label"])) for row in read_table("out.csv")] == [
        ("Café", True),
        ("=1+1", False),
    ]
    assert "Columns: text=Body, image=Pic" in capsys.readouterr().out


def test_a_dry_run_needs_no_output(tiny_model, capsys):
    assert main(["scan", "plain.csv", "--dry-run", "--model", str(tiny_model)]) == 0
    assert "1 row: 0 with text and photos, 1 with text only" in capsys.readouterr().out


MISTAKES = {
    "nowhere.csv -o out.csv": "nowhere.csv does not exist",
    "in.csv -o out.csv": "--encoding",
    "in.csv -o out.csv --encoding cp1252 --column text=": "'text'; its columns are 'Body', 'Pic'",
    "plain.csv -o out.csv --encoding klingon": "unknown encoding",
    "plain.csv": "name the output",
    "plain.csv -o plain.csv": "is the input file",
    "plain.csv -o out.txt": "must end in",
    "plain.csv -o plain.csv/out.csv": "not a writable folder",
    "plain.csv -o out.csv --report plain.csv": "must end in .html",
    "plain.csv -o out.csv --image-folder nowhere": "image folder nowhere does not exist",
    "plain.csv -o out.csv --threshold 7": "between 0 and 1",
    "plain.csv -o out.csv --workers 2": "--engine ray",
}
EACH_IN_TURN = """
import runpy, sys
for arguments in sys.argv[1:]:
    sys.argv = ["mmreview", "scan", *arguments.split()]
    try:
        runpy.run_module("mmreview", run_name="__main__")
    except SystemExit as end:
        print("status", end.code, "torch" in sys.modules, file=sys.stderr)
"""


def test_a_mistake_gives_one_line_before_torch_is_imported():
    process = subprocess.run([sys.executable, "-c", EACH_IN_TURN, *MISTAKES], capture_output=True, text=True)
    lines = process.stderr.splitlines()
    assert lines[1::2] == ["status 2 False"] * len(MISTAKES), process.stderr
    for message, cause in zip(lines[::2], MISTAKES.values(), strict=True):
        assert cause in message


def test_a_saved_models_views_are_checked_before_its_weights_load(tmp_path, capsys):
    (tmp_path / "config.json").write_text('{"views": [{"name": "abstract"}]}')
    assert main(["scan", "plain.csv", "-o", "out.csv", "--model", str(tmp_path)]) == 2
    assert "no column 'abstract'" in capsys.readouterr().err


def test_the_process_ends_without_warnings_of_leaked_objects(tiny_model):
    command = [sys.executable, "-m", "mmreview", "scan", "plain.csv", "-o", "out.csv", "--model", tiny_model]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0 and "leaked" not in process.stderr
