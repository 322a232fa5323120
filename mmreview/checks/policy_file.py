"""Read a policy from TOML, and refuse a broken one in a line that names its key."""

import contextlib
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias, get_args

import msgspec

from mmreview.checks.catalog import CHECKS
from mmreview.checks.content.check import ContentCheck
from mmreview.checks.content.contacts import site_of
from mmreview.checks.content.patterns import Pattern
from mmreview.checks.content.rules import Rule
from mmreview.checks.interface import checked_code
from mmreview.checks.policy import NO_POLICY, Action, Policy, RuleModel
from mmreview.model.errors import InputError

_MAX_BYTES = 100_000
_KEYS = ("codes", "patterns", "models", "questions", "own")
_HINTS = {  # by what a line that is not TOML holds
    "\0": "save the file in UTF-8",
    "\xa0": "replace its no-break spaces with plain ones",
    r"[=\[,]\s*[“”„«‘’‚]|[“”»‘’][\s\]]*$": "replace its curly quotes with straight ones",
    r"^\s*[\w-]*[^\W -~][\w-]*\s*=": "put a code with such letters in quotes",
    r"'.*\w'\w": "write three single quotes on each side of a text that has an apostrophe",
    r'".*\\': "put a pattern or a path in single quotes",
    r"=\s*[^\W\d]": "put the text in quotes",
}

PolicySource: TypeAlias = Policy | str | os.PathLike[str] | Mapping[str, Any] | None


def load_policy(source: PolicySource) -> Policy:
    """From a file, or from the keys that one would hold. No model's weights are loaded."""
    if source is None or isinstance(source, Policy):
        return source or NO_POLICY
    if isinstance(source, Mapping):
        with _at("the policy"):
            return _policy(source, Path())
    path = Path(source)
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no policy {path}; name a TOML file")
    with _at(str(path)):
        return replace(_policy(_fields(path), path.parent), name=path.name)


def as_it_is_now(stored: Policy) -> Policy:
    """A store's policy, whose models may have been trained again, or moved."""
    try:
        return replace(stored, models=tuple(map(_checked_model, stored.models)))
    except InputError as error:
        raise InputError(f"the store's policy can't be used, so give one with --policy: {error}") from None


def _fields(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"a policy may have at most {_MAX_BYTES:,} bytes")
    try:
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        return tomllib.loads(text)
    except UnicodeError:
        raise InputError("it is not in UTF-8; save it in that encoding") from None
    except RecursionError:
        raise InputError("it is not a policy, as it is nested too deeply") from None
    except ValueError as error:
        number = str(error).partition("(at line ")[2].partition(",")[0]
        line = text.split("\n")[int(number) - 1] if number else text.strip().rpartition("\n")[2]
        hint = next((f"; {hint}" for sign, hint in _HINTS.items() if re.search(sign, line[:1000])), "")
        raise InputError(f"it is not TOML at `{line.strip()[:60]}`: {error}{hint}") from None


def _policy(fields: Mapping[str, Any], folder: Path) -> Policy:
    _check_keys(fields, _KEYS)
    with _at("own"):
        own = tuple(map(_site, _texts(fields.get("own", []))))
    patterns, models = {}, []
    for code, value in _table(fields, "patterns").items():
        with _at(f"patterns.{code}"):
            patterns[_own_code(code)] = _patterns(code, value)
    with _at("models"):
        tables = _as(fields.get("models", []), list[dict[str, Any]], "tables, each headed [[models]]")
    for number, table in enumerate(tables, 1):
        with _at(f"models[{number}]"):
            models.append(_model(table, folder))

    content = ContentCheck().under(Policy(patterns=patterns, models=tuple(models))).wording.codes
    codes, questions = _table(fields, "codes"), _table(fields, "questions")
    _check_keys(codes, [*content, *_other_codes()], "codes.")
    _check_keys(questions, content, "questions.")
    for code, action in codes.items():
        if action not in get_args(Action):
            raise InputError(
                f'codes.{code}: {ascii(action)[:40]} is no action; use "flag", "note" or "nothing"'
            )
    for code, question in questions.items():
        with _at(f"questions.{code}"):
            _as(question or None, str, "a question in quotes")
    return Policy(codes, patterns, tuple(models), questions, own)


def _site(address: str) -> str:
    if not (site := site_of(address)):
        raise InputError(f"{address[:60]!r} is no site, e-mail address, phone number or @handle")
    return site


def _patterns(code: str, value: object) -> list[str]:
    if not (sources := _texts(value)):
        raise InputError("it has no pattern")
    for source in sources:
        if re.search("[\b\f]", source):
            raise InputError("in double quotes, a backslash is lost; put the pattern in single quotes")
        Pattern(code, source)
    return sources


def _model(table: Mapping[str, Any], folder: Path) -> RuleModel:
    _check_keys(table, ("model", "labels"))
    with _at("model"):
        name = _as(
            table.get("model") or None, str, "the folder or Hub id of a model that `mmreview train` made"
        )
    with _at("labels"):
        labels = _as(table.get("labels", {}), dict[str, str], 'codes by label, as in { spam = "junk" }')
    try:
        path = (folder / Path(name).expanduser()).resolve()
        is_hub_id = (
            re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not (folder / name.partition("/")[0]).is_dir()
        )
    except (OSError, ValueError, RuntimeError):
        raise InputError(f"model: {name[:60]!r} is not a usable path") from None
    return _checked_model(RuleModel(name if is_hub_id else str(path), labels))


def _checked_model(given: RuleModel) -> RuleModel:
    rule = Rule(given.model, given.labels)
    codes = rule.codes_given()
    with _at("labels"):
        for code in codes:
            _own_code(code)
    return replace(given, fingerprint=rule.fingerprint())


def _own_code(code: str) -> str:
    if code == "own":  # as when it is added at the end of the file
        raise InputError("it can't be a code; put `own` above the first heading")
    if check := _other_codes().get(code):
        raise InputError(f"{code!r} is a code of the {check} check; choose another")
    return checked_code(code)


def _other_codes() -> dict[str, str]:
    """With its check, each that is not the content check's."""
    others = (check for check in CHECKS.values() if check.name != ContentCheck.name)
    return {code: check.name for check in others for code in check.wording.codes}


def _check_keys(table: Mapping[str, Any], known: Collection[str], start: str = "") -> None:
    for key in (key for key in table if key not in known):
        hint = f"; put `{key}` above the first heading" if key in _KEYS else ""
        kind = "code" if start else "key"
        raise InputError(
            f"{start}{str(key)[:60]}: there is no such {kind}{hint or '; use ' + ', '.join(known)}"
        )


def _table(fields: Mapping[str, Any], key: str) -> dict[str, Any]:
    with _at(key):
        return _as(fields.get(key, {}), dict[str, Any], f"a table, headed [{key}]")


def _texts(value: object) -> list[str]:
    return _as([value] if isinstance(value, str) else value, list[str], "a text in quotes, or a list of such")


def _as(value: object, kind: Any, wanted: str) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        raise InputError(f"it must be {wanted}") from None


@contextlib.contextmanager
def _at(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(" ".join(f"{key}: {error}".splitlines())) from None
