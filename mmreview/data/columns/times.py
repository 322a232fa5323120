"""Read a column of times. All its cells settle its language, and whether 03/04/2024 starts with the day."""

import contextlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import dateutil.parser
import regex

from mmreview.data.columns.calendars import in_figures
from mmreview.data.columns.fields import is_blank
from mmreview.model.errors import InputError, OptionError

DATE_ORDERS = ("day-first", "month-first")
_DAY_AND_MONTH = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([/ .-]) ?(\d\d?)\b(?!:)")
_SHORT = re.compile(r"(\d\d)[./](\d\d?)[./](\d\d?)\b")  # With hyphens, the year is last.
_NO_DATE = re.compile(r"0000-00-00.*")  # MySQL's
_STANDARD = re.compile(r"(19|20)\d\d-\d\d-\d\d([T ]\d\d:[\d:.+Z-]+)?$")
# As pages put it, such as Amazon's in each country: "Reviewed in the United States on", and then the date.
_CAPTIONED = regex.compile(
    r"(?|(?i:reviewed in \D{1,50} on) (.*)"
    r"|(?i:reviewed|written|posted|published|rezension|bewertet|verfasst|veröffentlicht|commenté|publié"
    r"|avis laissé|écrit|revisado|reseñado|calificado|valorado|publicad[ao]|escrit[ao]|avaliado|recensito"
    r"|pubblicat[ao]|beoordeeld|recenserad|granskad|opiniowano|(?:zweryfikowana )?opinia|diulas|ditulis"
    r"|опубликовано?):? (?:(?:\p{Ll}{1,5}:? ){1,2}\p{Lu}\D* (?=\d\d?\S{0,2} \p{L}|\d+[./-]\d+[./-]\d)"
    r"|(?:on|vom|am|le|el|em|il|op|den|pada):? )?(.*)|تمت (?:ال)?مراجع\D+(\d.*)|\D{0,50}(\d.*?)"
    r"(?: tarihinde (?:değerlendirildi|incelendi)|に\D+レビュー済み|在\D+(?:评论|审核)|에\D+(?:검토|작성)됨))"
)
_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\d{6}")
_ZONE_NAME = re.compile(r" \([A-Za-z ]+\)$")  # as JavaScript adds it
_SIGNED_ZONE = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)")  # dateutil would turn this sign round
_SHEET_DAYS, _SHEET_EPOCH = range(33_000, 55_000), 25_569  # spreadsheets' 1990 to 2050, and 1970
_FIRST_EPOCH, _LAST_EPOCH = 1e8, 1e11  # the years 1973 and 5138, in seconds
_FIRST_YEAR, _LAST_YEAR = 1900, 2200
_LONGEST = 100


@dataclass(frozen=True)
class TimeReader:
    """Reads the cells of one column; `Table.times` gives it.

    Attributes:
        day_first: How to read 03/04/2024, or None if the column does not show it.
        languages: Those that have the words of all its dates, if any has.
        year_first: Whether its dates such as 24.05.31 start with the year, as in Korea and Japan.
    """

    day_first: bool | None = None
    languages: frozenset[str] = frozenset()
    year_first: bool = False

    @classmethod
    def settled_by(cls, cells: Iterable[object], name: str, order: str | None = None) -> "TimeReader":
        """The reader for these cells. Without one of `DATE_ORDERS`, a date such as 25/12/2024 shows it."""
        shown: dict[bool, str] = {}
        speakers, ends = set[frozenset[str]](), set[tuple[str, str]]()
        for row, cell in enumerate(cells, start=1):
            if not isinstance(cell, str) or _STANDARD.match(cell):
                continue
            readings = _readings(_bare(cell))
            if "" not in readings:
                speakers.add(frozenset(readings))
            if short := _SHORT.match(plain := next(iter(readings.values()))):
                ends.add((short[1], short[3]))
            if start := _DAY_AND_MONTH.match(plain):
                first, second = int(start[1]), int(start[3])
                if min(first, second) <= 12 < max(first, second) <= 31:
                    shown.setdefault(first > 12, f"{cell.strip()[:40]!r} in row {row}")
        if len(shown) > 1 and order is None:
            raise InputError(
                f"{name}: {shown[True]} starts with the day, but {shown[False]} with the month; "
                "write dates as 2024-03-31"
            )
        languages = frozenset.intersection(*speakers) if speakers else frozenset()
        if _start_with_years(ends):
            return cls(None, languages, year_first=True)
        return cls(order == DATE_ORDERS[0] if order else next(iter(shown), None), languages)

    def __call__(self, cell: object) -> float | None:
        """Seconds since 1970, or None for an empty cell. A number too small to be that is left as it is."""
        if is_blank(cell) or _NO_DATE.fullmatch(text := _bare(str(cell))):
            return None
        if (number := as_number(cell)) is not None and not re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", text):
            if int(number) in _SHEET_DAYS:
                return round((number - _SHEET_EPOCH) * 86_400, 3)
            while number > _LAST_EPOCH:  # Milliseconds, microseconds or nanoseconds.
                number /= 1000
            return number
        readings = _readings(text)
        plain, *others = {readings[name] for name in readings.keys() & self.languages or readings}
        if others:
            first, second = sorted([plain, *others])[:2]
            raise InputError(
                f"{text[:40]!r} is {first} in one language and {second} in another, and no other date shows "
                "which; write dates as 2024-03-31"
            )
        if self.year_first and (short := _SHORT.match(plain)):
            plain = f"20{short[1]}-{short[2]}-{short[3]}{plain[short.end() :]}"
        if (moment := _moment(plain, self._day_first(plain))) is None:
            raise InputError(f"{text[:40]!r} is not a time; write a number or 2024-03-31 18:30")
        return moment

    def _day_first(self, text: str) -> bool:
        if not (start := _DAY_AND_MONTH.match(text)):
            return False
        first, second = int(start[1]), int(start[3])
        if self.day_first is not None and 12 < (second if self.day_first else first) <= 31:
            raise OptionError(
                f"{text[:40]!r} is not {DATE_ORDERS[not self.day_first]}", "; check --dates", "dates"
            )
        if self.day_first is not None:
            return self.day_first
        if start[2] != "." and first != second and max(first, second) <= 12:  # With dots, the day leads.
            raise OptionError(
                f"{text[:40]!r} may start with the day or the month, and no other date shows which",
                "; add --dates day-first or --dates month-first",
                "dates",
            )
        return second <= 12


def _start_with_years(ends: set[tuple[str, str]]) -> bool:
    """Whether short dates' first numbers keep close as years do, while the last ones range as days do."""
    firsts, lasts = ([int(pair[side]) for pair in ends] for side in (0, 1))
    if not ends or min(firsts) <= 12 or not 1 <= min(lasts) <= max(lasts) <= 31:
        return False
    spread, least = max(lasts) - min(lasts), max(10, 2 * (max(firsts) - min(firsts)))
    return any(len(last) == 1 for _, last in ends) or (len(ends) > 2 and spread > least)


def as_number(cell: object) -> float | None:
    """A cell's finite number, or None."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(cell)):  # type: ignore[arg-type]
            return number
    return None


def is_time(text: str) -> bool:
    """Whether a text is a date in either order, or a number for a time since 1970 or a sheet's day."""
    if (number := as_number(text)) is not None:
        return number > _FIRST_EPOCH or int(number) in _SHEET_DAYS
    if not re.search(r"\d\d", text):
        return False
    text = next(iter(_readings(_bare(text)).values()))
    has_year = re.search(r"(19|20)\d\d|\d\d?([/.-])\w+\2\d\d", text)
    return bool(has_year) and _moment(text, False) is not None


def _bare(text: str) -> str:
    text = text[: _LONGEST + 1].strip()
    captioned = len(text) <= _LONGEST and not _STANDARD.match(text) and _CAPTIONED.fullmatch(text)
    return captioned[1] if captioned else text


def _readings(text: str) -> Mapping[str, str]:
    """What to parse, by language."""
    return (len(text) <= _LONGEST and not _STANDARD.match(text) and in_figures(text)) or {"": text}


def _moment(text: str, day_first: bool) -> float | None:
    """A time zone's name counts only by the offset beside it. A date without a year or a month is none."""
    if len(text) > _LONGEST:
        return None
    try:
        try:
            moment = datetime.fromisoformat(text)  # far quicker, which a million rows notice
        except ValueError:
            text = _SIGNED_ZONE.sub("", _ZONE_NAME.sub("", text))
            text = re.sub("[年月]", "/", text).rstrip("/")
            if len(re.findall(r"\d+", text)) < 2 and not _MONTH.search(text):  # It would take "SAT 2024".
                return None
            moment = dateutil.parser.parse(
                text, default=datetime.min, dayfirst=day_first, tzinfos=lambda _, shift: shift
            )
        return (
            moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if _FIRST_YEAR <= moment.year <= _LAST_YEAR
            else None
        )
    except (ValueError, ArithmeticError):
        return None
