"""What is the platform's by its shape, and so can be told in a single review."""

import contextlib

import regex

from mmreview.checks.interface import Review
from mmreview.model.errors import InputError
from mmreview.model.ratings import read_rating

_EMPTY_BOX = r"[☐□▢◻⬜🔲○◯⚪]|\[ ?\]|\( \)"
_TICKED_BOX = r"[☑☒✅✔✓🗹■◼⬛🔳●◉🔘]|[\[(][xX✓✔][\])]"
_LINES = regex.compile(rf"\n|(?<![\[(])(?={_EMPTY_BOX}|{_TICKED_BOX})")
_UNTICKED, _TICKED = regex.compile(_EMPTY_BOX), regex.compile(_TICKED_BOX)
_FORM_LINE = 120  # characters, at most
_NUMBERS_AND_A_WORD = regex.compile(r"[★☆⭐½\ufe0f\s]+|\p{L}?\s?\d[\d.,/\s]*\p{L}*\W*")
_ELLIPSES = regex.compile(r"^(?:\.{3}|…)\s*|\s*(?:\.{3}|…)$")
_COINCIDENCE = 20  # characters with which a title and a text may well both begin


def ticked(text: str) -> tuple[str, list[str]]:
    """A tick-box form without its unticked lines, and the form's lines that stay. Other texts have none."""
    if len(_UNTICKED.findall(text)) < 2 or not _TICKED.search(text):
        return text, []
    lines = [line for line in map(str.strip, _LINES.split(text)) if line]
    kept, form = [], []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _UNTICKED.match(line) and len(line) <= _FORM_LINE:
            continue
        kept.append(_TICKED.sub("", line).strip("\ufe0f "))
        if any(box.match(one) for box in (_TICKED, _UNTICKED) for one in (line, following)):
            form += kept[-1:] * (len(line) <= _FORM_LINE)
    return "\n".join(filter(None, kept)), form


def is_echo(review: Review) -> bool:
    """Whether its title only repeats its rating, or is cut out of its text."""
    title, body = (" ".join((one or "").casefold().split()) for one in (review.title, review.body))
    if _NUMBERS_AND_A_WORD.fullmatch(title):
        with contextlib.suppress(InputError):
            return read_rating(title).value == read_rating(review.rating).value
    cut = _ELLIPSES.sub("", title)
    if len(cut) > _COINCIDENCE:
        return body.startswith(cut) or (cut != title and cut in body)
    return title == body or (cut != title and body.startswith(cut))
