"""Refuse what a failed download leaves under a table's name, and quote it."""

import re
from typing import TextIO

from mmreview.data.grids import Grid, quoted
from mmreview.data.headers import usual_names
from mmreview.data.replies import error_in, is_about_the_reply, page_words
from mmreview.model.errors import InputError

_CHARACTERS = 20_000
_FEW_ROWS = 5
# A review may start with <p> or <b>, but not with these.
_PAGE = re.compile(
    r"(?i)\s*<(!|\?xml|br />\s*<b>|"
    r"(html|head|body|meta|title|script|style|link|h1|form|table|error)\b)"
)
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_ERROR = re.compile(
    r"(?i)(HTTP\S* )?(error:? )?[45]\d\d\W+(bad|unauth|forbid|not |too many|internal|service|gateway)"
    r"|(fatal )?error( code)?(:|$)|(unauthori[sz]ed|forbidden|access denied)\W*$"
)
_ADVICE = "sign in if need be, and download the export again"


def check_is_no_page(file: TextIO) -> None:
    start = file.read(_CHARACTERS)
    if _PAGE.match(start):
        advice = (
            "open it in a spreadsheet and save it as .xlsx"
            if re.search("(?i)<(th|row)[ >]", start)
            else _ADVICE
        )
        raise InputError(f"it is a web page or XML, not a table: {page_words(start)}; {advice}")
    if _JSON.match(start):
        raise InputError(
            f"it is JSON, not a table: {' '.join(start[:200].split())!r}; "
            "if it holds reviews, end its name in .json"
        )


def check_error_reply(grid: Grid) -> None:
    """A message in plain text, or a table of one."""
    if len(grid.sample) > _FEW_ROWS:
        return
    rows = [grid.columns, *grid.sample] if grid.layout.has_header else grid.sample
    if len(rows) == 2 and len(grid.columns) > 1 and all(map(is_about_the_reply, grid.columns)):
        error = error_in(dict(zip(grid.columns, rows[1], strict=False)))
    elif len(grid.columns) == 1 and _ERROR.match(str(rows[0][0])):
        error = quoted([cells[0] for cells in rows])
    else:
        error = None
    if error:
        raise InputError(f"it holds an error and no reviews: {error}; {_ADVICE}")
    if len(rows) == 1 and not (grid.layout.has_header and usual_names(grid.columns)):
        raise InputError(
            f"it holds only the line {quoted(rows[0])}; "
            f"if that is a review, add a header above it, or else {_ADVICE}"
        )
