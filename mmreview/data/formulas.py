"""Keep a spreadsheet from running the text in a CSV or TSV file, by an apostrophe that reading takes off.

Text that already has apostrophes in such a place gets one more, so no two texts are written alike.
"""

import re

_SIGN = r"[-+=@\uff0d\uff0b\uff1d\uff20]"  # Excel's Asian editions also take the full-width ones.
_SKIPPED = r'[\s\x00-\x1f\u200b\ufeff"]'
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_FORMULA = re.compile(rf"'*+{_SKIPPED}*+(?![-+][\d.,]*+{_EXPONENT}%?\s*\Z){_SIGN}")

# A spreadsheet that expects another delimiter ignores our quotes, and starts a cell after each of these.
# A wink is no formula, and neither is a number in a list.
_PART = rf"(?='*+(?:(?![\t\r\n]){_SKIPPED})*+(?!-\)){_SIGN})"
_BREAK = r"(?<=[;\t\r\n])"
_COMMA = rf"(?<=,)(?!\s?[-+][\d.]++{_EXPONENT}[\]}}]*+(?:,|\Z))"
_PLACES = {True: _BREAK + _PART, False: f"(?:{_BREAK}|{_COMMA}){_PART}"}  # by whether commas delimit
_BARE = {commas: re.compile(place) for commas, place in _PLACES.items()}
_MARKED = {commas: re.compile(f"{place}'") for commas, place in _PLACES.items()}
_ANY_SIGN = re.compile(_SIGN)


def starts_formula(text: str) -> bool:
    """Whether it does so after any apostrophes. A number does not, nor does a plus or a minus alone."""
    return bool(_FORMULA.match(text))


def inert(text: str, delimiter: str) -> str:
    """A cell as it is written to a file with this delimiter."""
    if not _ANY_SIGN.search(text):
        return text
    return _BARE[delimiter == ","].sub("'", f"'{text}" if starts_formula(text) else text)


def restored(text: str, delimiter: str) -> str:
    """The inverse of `inert`. Any other apostrophe stays."""
    if "'" not in text or not _ANY_SIGN.search(text):
        return text
    text = _MARKED[delimiter == ","].sub("", text)
    return text[1:] if text.startswith("'") and starts_formula(text) else text
