"""Take back the ratings, such as 4/5, that a spreadsheet turned into dates."""

import contextlib
import datetime
import re

import dateutil.parser

_TOPS = (5, 10)
_MAY = re.compile(r"(?i)\b(mai\w?|mayo|mag|mei|m[aá]j|ма[йя])\b")
_WRITTEN = re.compile(
    r"\d+([-/.])\d+\1\d+( 0?0:00(:00)?|T00:00:00)?"
    r"|\d\d?[-/.] ?[^\W\d]{3,4}\.?(-\d+)?|[^\W\d]{3}[-/]\d\d?|\d\d?月\d\d?日|\d\d월 \d\d일"
)


def day_and_month(cell: object) -> tuple[int, int] | None:
    """Those of a date as a spreadsheet holds or saves it, the smaller first."""
    if isinstance(cell, str) and len(cell) < 25 and _WRITTEN.fullmatch(cell):
        with contextlib.suppress(ValueError, OverflowError):
            text = re.sub("[日일]", "", re.sub("[月월] ?", "/", _MAY.sub("May", cell)))
            cell = dateutil.parser.parse(text, default=datetime.datetime(2000, 1, 1))
    if not isinstance(cell, datetime.date):
        return None
    return min(cell.day, cell.month), max(cell.day, cell.month)


def undated(cell: object) -> object:
    """The rating that became this date, else the cell. The top is the larger number, in either order."""
    numbers = day_and_month(cell)
    return "{}/{}".format(*numbers) if numbers and numbers[1] in _TOPS else cell
