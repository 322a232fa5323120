"""Put a date of any language into figures, by the Unicode CLDR's names of months, days and times of day."""

import functools
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, time

import dateutil.parser
import regex

_LOCALES = (
    "ar ar_DZ ar_MA ar_SY az bg bn bs ca cs da de de_AT el en es es_MX es_PE et fa fi fil fr fr_CA he hi hr "
    "hu hy id is it ja ka kk ko lt lv mk ms nb nl pl pt pt_PT ro ru sk sl sq sr sr_Latn sv sw ta th tr uk "
    "ur uz vi zh zh_Hant"
)
# What stands before a day or an hour, and after the first day's number. Babel's formats lack these.
_LINKS = (
    "a al alle am as at den el em er il kl klo la las le luc ngay o om op ore pada pukul uhr um в о เวลา"
    " في الساعة"
)
# Windows and older phones still write these.
_OLDER_NAMES = {"de": {"mrz": 3}, "id": {"agt": 8, "ags": 8}}
_ENGLISH = dateutil.parser.parserinfo()
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ZONE_NAME = regex.compile(r"(?<=\d:\d\d.*) ([A-Z]{3,5}|\([A-Za-z ]+\))$")
_FIGURES = regex.compile(
    r"(?<![\d:a-z])(?|(\d{4})(?: ?[年년] ?|[./-] ?)(\d\d?)(?: ?[月월] ?|[./-] ?)(\d\d?)(?: ?[日일号])?"
    r"|(\d\d?[./-] ?\d\d?[./-] ?)()(\d{4}|\d\d|\d(?=\.))"
    r"|(\d\d?) (?:thang|thg) (\d\d?),? (?:nam )?(\d{4}))(?![\d:])"
)
_CLOCK = regex.compile(
    r"(?<!\d)(\d\d?)(?:[:.時时]| ?h ?|시 )(\d\d)(?:[:.分](\d\d(?:\.\d+)?)秒?|[分분])?(?!\d)"
    r" ?(?:(?:gmt|utc)?([+-]\d\d?(?::?\d\d)?))?"
)
_DAY_AND_YEAR = regex.compile(
    r"\D*(?:(?P<day>\d\d?)\D+(?P<year>\d{4})|(?P<year>\d{4})\D+(?P<day>\d\d?)"
    r"|(?P<day>\d\d?)([/-])\D+[/-](?P<year>\d\d))\D*"
)
_MODEL_AND_YEAR = regex.compile(r"\D+\d+ \d{4}")  # "Pro 14 2023" is no Czech date.
_BUDDHIST_YEARS, _BUDDHIST_LEAD = range(2500, 2650), 543
_HALVES = {"am": 0, "morning": 0, "pm": 12, "noon": 12, "afternoon": 12, "evening": 12}
_MOST_WORDS = 12


@dataclass(frozen=True)
class _Calendar:
    """A language's words, as `_folded` writes them. ``halves`` gives 0 or 12 for each part of the day."""

    months: Mapping[str, int]
    halves: Mapping[str, int]
    others: frozenset[str]


@functools.lru_cache(maxsize=4096)
def in_figures(text: str) -> Mapping[str, str]:
    """The date as each language reads it that knows all its words, or under "" if they are English.

    It is empty for anything that is no date in a usual form. 03/04/2024 keeps its order.
    """
    rest = _folded(_ZONE_NAME.sub("", text))
    if figures := _FIGURES.search(rest):
        rest = f"{rest[: figures.start()]} , {rest[figures.end() :]}"
    if clock := _CLOCK.search(rest):
        rest = f"{rest[: clock.start()]} , {rest[clock.end() :]}"
    numbers = None if figures else _DAY_AND_YEAR.fullmatch(rest)
    words = tuple(_WORD.findall(rest))
    is_date = not any(map(str.isdigit, rest)) if figures else numbers and 0 < int(numbers["day"]) < 32
    if not is_date or len(words) > _MOST_WORDS:
        return {}
    if numbers and not all(map(_is_english, words)) and _MODEL_AND_YEAR.fullmatch(rest):
        return {}
    readings = {}
    for language, (month, half) in _meanings(words, not figures).items():
        day = _day(*figures.groups()) if figures else _day(numbers["year"], str(month), numbers["day"], True)  # type: ignore[index]
        readings[language] = day + (_clock(clock, half) if clock else "")
    return readings


def _day(first: str, month: str, last: str, is_year_first: bool = False) -> str:
    if not month:
        return first.replace(" ", "") + _year(last)
    year, day = (first, last) if is_year_first or len(first) == 4 else (last, first)
    return f"{_year(year) if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}"


def _year(written: str) -> str:
    return str(int(written) - _BUDDHIST_LEAD) if int(written) in _BUDDHIST_YEARS else written


def _clock(clock: regex.Match[str], half: int | None) -> str:
    hour, minute, second, offset = clock.groups()
    hours = int(hour) if half is None or int(hour) > 12 else int(hour) % 12 + half
    return f" {hours:02}:{minute}:{second or '00'}{offset or ''}"


def _folded(text: str) -> str:
    """In small letters and our digits, without Latin accents or marks of direction."""
    if not text.isascii():
        text = regex.sub(r"[\u0300-\u036f\p{Cf}]", "", unicodedata.normalize("NFKD", text)).replace("ı", "i")
        text = regex.sub(r"\d", lambda digit: str(int(digit[0])), unicodedata.normalize("NFC", text))
    return " ".join(text.casefold().split())


def _is_english(word: str) -> bool:
    known = (_ENGLISH.month(word), _ENGLISH.weekday(word), _ENGLISH.ampm(word))
    return _ENGLISH.jump(word) or word in ("utc", "gmt", "z") or any(part is not None for part in known)


@functools.lru_cache(maxsize=4096)
def _meanings(words: tuple[str, ...], needs_month: bool) -> dict[str, tuple[int | None, int | None]]:
    """For each language that has all the words in its dates: the month, and the half of the day."""
    if all(map(_is_english, words)):
        months = [month for month in map(_ENGLISH.month, words) if month]
        halves = [12 * half for half in map(_ENGLISH.ampm, words) if half is not None]
        is_date = len(months) == needs_month
        return {"": (months[0] if months else None, halves[0] if halves else None)} if is_date else {}
    line, meanings = f" {' '.join(words)} ", {}
    for language, calendar in _calendars().items():
        named = [name for name in calendar.months if f" {name} " in line] if needs_month else [""]
        for name in named:
            rest = line.replace(f" {name} ", " ", 1)
            if calendar.others.issuperset(rest.split()):
                half = next((hour for part, hour in calendar.halves.items() if f" {part} " in rest), None)
                meanings[language] = calendar.months.get(name), half
    return meanings


@functools.cache
def _calendars() -> dict[str, _Calendar]:
    """Loading them takes a moment, which a file without such dates is spared."""
    return {name: _calendar(name) for name in _LOCALES.split()}


def _calendar(name: str) -> _Calendar:
    from babel import Locale, dates

    def phrase(text: str) -> str:
        return " ".join(_WORD.findall(_folded(text)))

    def named(table: Mapping[str, Mapping[str, Mapping[object, str]]]) -> Iterable[tuple[object, str]]:
        widths = (table[use][width] for use in ("format", "stand-alone") for width in ("wide", "abbreviated"))
        return [pair for names in widths for pair in names.items()]

    locale = Locale.parse(name)
    months = {phrase(text): int(str(n)) for n, text in named(locale.months) if not regex.search(r"\d", text)}
    # Pages and spreadsheets cut names shorter than the CLDR does, or less short.
    for length in (3, 4):
        for text, number in list(months.items()):
            if (
                len({n for other, n in months.items() if other.startswith(text[:length])}) == 1
                and " " not in text
            ):
                months.setdefault(text[:length], number)
    parts = [(str(part).rstrip("12"), phrase(text)) for part, text in named(locale.day_periods)]
    halves = {text: _HALVES[part] for part, text in [*parts, ("am", "am"), ("pm", "pm")] if part in _HALVES}
    if name.startswith("de"):
        del halves["am"]  # It means "on".
    if name == "he":  # It writes "in May" as one word.
        months |= {f"ב{text}": number for text, number in months.items()}
    months |= _OLDER_NAMES.get(name, {})
    week = " ".join(dates.format_date(date(2024, 1, day), "full", locale) for day in range(1, 8))
    texts = [week.replace(locale.months["format"]["wide"][1], " "), *halves, _LINKS]
    texts += [dates.format_time(time(9), "short", locale=locale), *(text for _, text in named(locale.days))]
    return _Calendar(months, halves, frozenset(phrase(" ".join(texts)).split()))
