"""Errors and notes for someone who has the page, and no command line."""

import logging
import re

from mmreview.data.notes import Note
from mmreview.model.errors import InputError, OptionError

_ADVICE = {
    "columns": "choose the column under Table options",
    "format": "choose the public export {} under Table options",
    "encoding": "choose its encoding under Table options",
    "sheet": "choose a sheet under Table options",
    "dates": "choose the order of dates under Table options",
    "scale": "give the scale under Table options",
}
_LAST_CLAUSE = re.compile(rf"; [^;]*? --({'|'.join(_ADVICE)})\b[^;]*")
_log = logging.getLogger(__name__)


def advised(message: Exception | Note) -> str:
    """The whole sentence, with the page's own advice for an option. An unforeseen error is logged."""
    if not isinstance(message, InputError | Note):
        _log.error("The demo failed on a visitor's input.", exc_info=message)
        return f"The demo failed on this ({type(message).__name__}); its terminal has the details."
    if not isinstance(message, OptionError | Note):
        return str(message)
    if advice := _ADVICE.get(message.option or ""):
        return f"{message.cause}; {advice.format(message.value)}."
    return f"{message.cause}." if re.search(r"--\w|`mmreview ", message.advice) else str(message)


def advised_row(error: str) -> str:
    """The same for a row's errors, of which only the text is kept."""
    return _LAST_CLAUSE.sub(lambda clause: f"; {_ADVICE[clause[1]]}", error)
