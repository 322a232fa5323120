"""Every snippet in the README and the docs is run, and every link leads somewhere."""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmreview import cli
from mmreview.checks import catalog
from tests.reference import REFERENCE, updated_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(block):
    return [line for line in block.replace("\\\n", " ").splitlines() if line.strip() and line[0] != "#"]


def run_shell_block(block):
    """Commands of ours run in this process, which spares each its imports."""
    lines = commands(block)
    if not all(line.startswith("mmreview ") and not re.search(r"[|>$]", line) for line in lines):
        subprocess.run(["bash", "-e", "-c", block], check=True)
        return
    for line in lines:
        assert cli.main(shlex.split(line, comments=True)[1:]) == 0, line


@every_page
@pytest.mark.models
def test_the_snippets_run(page, examples, tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "CHECKS", dict(catalog.CHECKS))  # A page may register one.
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names, printed = {}, None
    for language, block in blocks(page):
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(block, names)
            continue
        if language == "bash":
            run_shell_block(block)
        elif language == "console":
            for line in commands(block):
                if line.startswith("$ mmreview "):
                    assert cli.build_parser().parse_args(shlex.split(line, comments=True)[2:]).run
        elif language == "output":
            assert printed.getvalue() == block


@every_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(
        r"\]\((?!https?://)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings], (
                target
            )


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []


def test_the_index_of_known_failures_names_tests_that_exist():
    written = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "tests").rglob("test_*.py"))
    names = re.findall(r"`(test_\w+)", (ROOT / "tests" / "README.md").read_text(encoding="utf-8"))
    assert names and [name for name in names if f"def {name}(" not in written] == []


@pytest.mark.slow
def test_the_reference_has_todays_signatures():
    assert REFERENCE.read_text(encoding="utf-8") == updated_reference(), "run `python -m tests.reference`"
