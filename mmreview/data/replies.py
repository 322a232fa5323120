"""What a server said in place of reviews: an API's error, or a web page."""

import html
import json
import re
from collections.abc import Iterator, Mapping

from mmreview.data.columns.fields import Record
from mmreview.data.columns.headings import is_usual

_ERROR = re.compile(
    r"(?i)(has|is|user|api|graphql)?[_ -]?(err(or|eur|ore|o)?e?s?|fault|exception|fehler)"
    r"[_ -]?(code|no|type|name|msg|message|description|summary|details?|response|list)?"
)
_MESSAGE = re.compile(
    r"(?i)(err(or)?|status|result|ret|long)?[_ -]?(m[ae]ss?agg?e?s?|msg|mensa[gj]em?|meldung|detail)"
)
_EXPLANATION = re.compile(
    r"(?i)description|details|reason|summary|faultstring|text|body|content"
)  # of an error
_STATUS = re.compile(r"(?i)(http|response|result)?[_ -]?(status|code|c[oó]di[gc][oe])[_ -]?(code|type)?")
_SUCCESS = re.compile(r"(?i)(is)?[_ -]?(success(ful)?|ok)")
_AROUND = re.compile(  # what else a reply says of itself
    r"(?i)_*(type|title|details|reason|name|path|instance|time_?(stamp)?|more_?info|documentation_?url|data|results?|meta"
    r"|(request|trace|correlation|debug)_?id|limit|offset|(per_?|current_?)?page|page_?size)"
)
_FAILED = re.compile(r"(?i)[45]\d\d|.*(error|fail|.denied|invalid|unauthori|forbidden|not.found|limit).*")
_NO_ERROR = re.compile(r"(?i)0*|ok|success|none|null|false|no.error|200")
_ENVELOPES = ("status", "meta", "response", "result", "header", "data")
_QUOTED = 200


def is_about_the_reply(key: str) -> bool:
    return any(pattern.fullmatch(key) for pattern in (_ERROR, _MESSAGE, _STATUS, _SUCCESS, _AROUND))


def may_explain(key: str) -> bool:
    return _EXPLANATION.fullmatch(key) is not None


def names_errors(key: str) -> bool:
    return _ERROR.fullmatch(key) is not None


def stated_error(reply: Record) -> str | None:
    """The words of a reply that lists errors, or whose status says that it failed."""
    parts = [reply, *(part for key, part in reply.items() if key in _ENVELOPES and isinstance(part, Mapping))]
    for part in parts:
        errors = {key: value for key, value in part.items() if names_errors(key) and _is_set(value)}
        if errors or any(_has_failed(key, value) for key, value in part.items()):
            return _quoted(" ".join(dict.fromkeys(_words(reply))) or _written(errors or part))
    return None


def error_in(reply: Record) -> str | None:
    """Like `stated_error`, also for a reply that is a message and nothing more."""
    if error := stated_error(reply):
        return error
    said = {key: value for key, value in reply.items() if _MESSAGE.fullmatch(key) and _is_set(value)}
    others = [key for key in reply if not is_about_the_reply(key)]
    holds_more = any(isinstance(reply[key], list | dict) for key in reply.keys() - said.keys())
    if said and (reply.get("data") == {} or not holds_more) and not any(map(is_usual, others)):
        return _quoted(" ".join(_words(said)) or _written(said))
    return None


def page_words(text: str) -> str | None:
    """The title or the first words of a text that starts as HTML or XML does."""
    if not re.match(r"\s*<[!?a-zA-Z]", text):
        return None
    text = text[:20_000]
    title = re.search(r"(?i)<title[^<>]*>([^<]*[^<\s])", text)
    shown = title[1] if title else re.sub(r"(?is)<(script|style)\b.*?(</\1>|$)|<[^<>]*>", " ", text)
    return _quoted(html.unescape(shown))


def _is_set(value: object) -> bool:
    return bool(value) and not (isinstance(value, str | int) and _NO_ERROR.fullmatch(str(value).strip()))


def _has_failed(key: str, value: object) -> bool:
    if _SUCCESS.fullmatch(key):
        return value in (False, "false")
    return bool(
        _STATUS.fullmatch(key) and isinstance(value, str | int) and _FAILED.fullmatch(str(value)[:60])
    )


def _words(*parts: object, is_said: bool = False) -> Iterator[str]:
    """The messages among the parts, however deep."""
    for part in parts:
        if isinstance(part, Mapping):
            for key, value in part.items():
                is_message = _MESSAGE.fullmatch(key) or _EXPLANATION.fullmatch(key)
                yield from _words(value, is_said=bool(is_message) or names_errors(key))
        elif isinstance(part, list):
            yield from _words(*part[:3], is_said=is_said)
        elif isinstance(part, str) and is_said and part.strip():
            yield part


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _quoted(words: str) -> str:
    return repr(" ".join(words.split())[:_QUOTED])
