"""Find what has the shape of a link, an e-mail address, a phone number or a handle, in any script."""

import itertools
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import regex

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

Kind = Literal["link", "e-mail address", "phone number", "handle"]
# A sure shape can be nothing else. A likely one may be an order number or a shop's name, and a faint one is
# more often a model's name, a measurement or two words that lack a space.
Shape = Literal["sure", "likely", "faint"]
_SHAPES: tuple[Shape, ...] = ("faint", "likely", "sure")

_MOST_TRIED = 100  # matches of each pattern in one text
_MOST_DIGITS = 13
_KEPT_DIGITS = 9  # the end of a number, which is the same with and without its country's code
_STYLED = regex.compile(r"(?![0-9])[\d！-～①-⑨ⓐ-⓪\U0001d400-\U0001d7cb]")
_WORTH_READING = regex.compile(r"[\d@_]|\.\w|dot|[ (\[]\.", regex.IGNORECASE)

_LETTER = r"[\p{Latin}\p{Cyrillic}0-9]"
_LABEL = rf"{_LETTER}(?:{_LETTER}|-){{0,62}}+"
_DOT = r" ?[(\[{] ?(?:dot|\.) ?[)\]}] ?|(?: dot | \. ?)(?=(?:com|net|org)\b)"
_AT = rf" ?[(\[{{] ?(?:at|@) ?[)\]}}] ?|(?: @ |@ )(?={_LABEL} ?\. ?com\b)| at (?={_LABEL} dot )"
_WEB = regex.compile(
    rf"(?:(?P<start>https?://)|(?<!{_LETTER}|@|@[\w.]{{1,30}})"
    rf"(?:(?P<name>[a-z0-9][a-z0-9._+-]{{0,63}}+)(?:{_AT}|@))?)"
    rf"(?:(?P<label>{_LABEL})(?:{_DOT}|\.)){{1,8}}"
    rf"(?!(?-i:(?!Com\b)\p{{Lu}}\p{{Ll}}))(?P<label>{_LABEL})"  # A capital begins the next sentence.
    r"(?P<path>(?::\d{2,5})?[/?][!#-;=?-~]{0,500})?",
    regex.IGNORECASE,
)
_COMMON_ENDING = regex.compile(r"\.(?:com|net|org|co(?=\.))(?:\...)?$")
_HANDLE = regex.compile(
    r"(?<![A-Za-z0-9@])@_*+[A-Za-z][A-Za-z0-9_.]{1,30}[A-Za-z0-9_]"
    # A messenger's account, which has no @.
    r"|(?<![A-Za-z0-9_@./-])(?=[a-z0-9_]{6})[a-z]{3,20}+(?:_[a-z0-9_]{1,20}+|\d{2,6}+)(?![A-Za-z0-9-])"
)
_NUMBER = regex.compile(r"(?:\(?\+ ?|\()?\d(?:[ .()\p{Pd}]{0,3}+\d){6,}+")
_NO_PHONE = regex.compile(
    r"[1-9]0+|[1-9]\d{0,2}(?:\.\d{3})+|[1-9]\d?(?: \d{3}){2}|\d+\.\d+"  # an amount
    r"|(?:\d\d?\D+){2}(?:19|20)\d\d(?:\D.*)?|(?:19|20)\d\d(?:\D+\d\d?){2}(?:\D.*)?"  # a date
    r"|(?:[1-9]\d{0,2}\D+){1,2}\d\d?|[1-9]\d{2,3}\D+\d{3,4}0"  # sizes, or a range
    r"|.*(\d)\1{6}.*"
)
# As most countries write a number at home, or as North America does.
_DIALLED = regex.compile(r"\(?0(?:\D*\d){9,12}|(?:1\D)?\(?\d{3}\D+\d{3}\D\d{4}")


class Address(NamedTuple):
    """``key`` is equal for two spellings. That of a link or an e-mail address begins with its host."""

    kind: Kind
    shape: Shape
    key: str
    start: int
    end: int


def addresses(text: str) -> list[Address]:
    """None of them overlap."""
    plain = text if text.isascii() else _STYLED.sub(_plain_sign, text)
    if not _WORTH_READING.search(plain):
        return []
    found: list[Address] = []
    for one in itertools.chain(_on_the_web(plain), _numbers(plain), _handles(plain)):
        if all(one.end <= other.start or other.end <= one.start for other in found):
            found.append(one)
    return found


def _plain_sign(match: regex.Match[str]) -> str:
    sign = match[0]
    return str(unicodedata.digit(sign)) if sign.isdigit() else unicodedata.normalize("NFKC", sign)[0]


def _tried(pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
    return itertools.islice(pattern.finditer(text), _MOST_TRIED)


def _on_the_web(text: str) -> Iterator[Address]:
    for match in _tried(_WEB, text):
        labels, path = match.captures("label"), match["path"] or ""
        is_marked = bool(match["start"]) or labels[0].lower() == "www"
        host = ".".join(labels).lower()
        links = _linkifier().match(f"{'http://' * is_marked}{host}{path}")
        if not links or links[0].index:
            continue
        kept = links[0].raw.partition(host)[2]  # without the marks of the sentence around it
        span, host = (match.start(), match.end() - len(path) + len(kept)), host.removeprefix("www.")
        if match["name"]:
            yield Address("e-mail address", "sure", f"{host}/{match['name'].lower()}@", *span)
            continue
        signs = 2 * is_marked + (len(kept) > 1) + bool(_COMMON_ENDING.search(host))
        shape = _SHAPES[min(signs, 2)]
        yield Address("link", shape, host + regex.sub(r"^:\d+|/?(?:\?.*)?$", "", kept.lower()), *span)


@cache
def _linkifier() -> "LinkifyIt":
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt().tlds([*TLDS, "example"], True)


def _numbers(text: str) -> Iterator[Address]:
    shape: Shape
    for match in _tried(_NUMBER, text):
        if "+" in match[0][:2] and (abroad := _international(match[0][:40])):
            written, shape = abroad, "sure"
        else:  # Without a country, almost any digits are a number somewhere.
            whole = regex.search(r"(?<![\d\p{Pd}])\d{10,12}(?![\d\p{Pd}])", match[0][:40])
            written = whole[0] if whole else match[0]
            if len(regex.sub(r"\D", "", written)) > _MOST_DIGITS or _NO_PHONE.fullmatch(written):
                continue
            shape = "likely" if _DIALLED.fullmatch(written) else "faint"
        start = text.index(written, match.start())
        key = regex.sub(r"\D", "", written)[-_KEPT_DIGITS:]
        yield Address("phone number", shape, key, start, start + len(written))


def _international(digits: str) -> str | None:
    from phonenumbers import Leniency, PhoneNumberMatcher

    return next((one.raw_string for one in PhoneNumberMatcher(digits, None, Leniency.POSSIBLE)), None)


def _handles(text: str) -> Iterator[Address]:
    for match in _tried(_HANDLE, text):
        shape: Shape = "likely" if match[0].startswith("@") else "faint"
        yield Address("handle", shape, f"@{match[0].lstrip('@').lower()}", *match.span())
