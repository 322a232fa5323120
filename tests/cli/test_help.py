"""`mmreview --help` lists the commands by reader."""

import importlib
import pkgutil
import re

import pytest

from mmreview import cli


def exit_status(*argv):
    with pytest.raises(SystemExit) as stop:
        cli.main(argv)
    return stop.value.code


def every_command():
    names = [module.name for module in pkgutil.iter_modules(cli.__path__)]
    commands = [
        name for name in names if hasattr(importlib.import_module(f"mmreview.cli.{name}"), "add_parser")
    ]
    return sorted(name.replace("_", "-") for name in commands)


def test_every_command_is_listed_once_with_its_help_under_a_reader(capsys):
    assert exit_status("--help") == 0
    printed = capsys.readouterr().out
    groups = dict(re.findall(r"^(for .*):\n((?:  .*\n)+)", printed, re.MULTILINE))
    assert list(groups) == list(cli.COMMANDS)
    assert sorted(re.findall(r"^  (\S+)  +\S", "".join(groups.values()), re.MULTILINE)) == every_command()
    assert re.findall(r"^ +(\S+)", printed, re.MULTILINE).count("audit") == 1
    assert re.search(r"audit +find every conflict in an export\n", groups["for a shop and its moderators"])


@pytest.mark.parametrize("command", every_command())
def test_a_listed_command_has_its_own_help(command, capsys):
    assert exit_status(command, "--help") == 0
    assert capsys.readouterr().out.startswith(f"usage: mmreview {command} ")


@pytest.mark.parametrize(("argv", "cause"), [(["adit"], "invalid choice: 'adit'"), ([], "required: COMMAND")])
def test_an_unknown_or_missing_command_gives_one_line_and_status_2(argv, cause, capsys):
    assert exit_status(*argv) == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert cause in line and "mmreview --help" in line and not printed.out
