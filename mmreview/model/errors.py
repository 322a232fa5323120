"""The error that mmreview raises for a caller's mistake, and checks that must not wait for torch."""

import numbers
import re

MAX_TEXT_CHARACTERS = 100_000
# C0 and C1 codes, line separators, what overrides the direction of writing, and halves of characters.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """With a space for each code that a terminal would obey, other than those to ``keep``."""
    return _CONTROLS.sub(lambda code: code[0] if code[0] in keep else " ", text)


class InputError(ValueError):
    """Input that can't be used. The message names the cause and the fix, in one line."""

    def __str__(self) -> str:
        return printable(super().__str__())

    def at(self, place: str) -> "InputError":
        """The same error, starting with where it was met."""
        return InputError(f"{place}: {self}")


class OptionError(InputError):
    """A mistake that an option puts right. Its message is ``cause``, then the command line's ``advice``.

    Attributes:
        option: As ``read_table`` calls it, so that a page can give its own advice.
        value: What to set it to, if that is known.
    """

    def __init__(self, cause: str, advice: str, option: str, value: str | None = None) -> None:
        super().__init__(cause + advice)
        self.cause, self.advice, self.option, self.value = cause, advice, option, value

    def __reduce__(self) -> tuple[type, tuple[str | None, ...]]:
        return OptionError, (self.cause, self.advice, self.option, self.value)

    def at(self, place: str) -> "OptionError":
        return OptionError(f"{place}: {self.cause}", self.advice, self.option, self.value)


def is_missing(value: object) -> bool:
    """Whether a value is how Python, NumPy, pandas or a spreadsheet leaves a cell empty."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, numbers.Real):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must lie between 0 and 1, not {threshold}.")
    return float(threshold)


def check_hub_reached(error: BaseException, name: str) -> None:
    """Where ``error`` comes of a model that is not in the cache while the Hub is out of reach, say so."""
    from huggingface_hub import constants, errors

    cause: BaseException | None = error
    while cause is not None and not isinstance(cause, errors.LocalEntryNotFoundError):
        cause = cause.__cause__
    if cause is not None:
        why = (
            "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else f"{constants.ENDPOINT} can't be reached"
        )
        detail = "" if constants.HF_HUB_OFFLINE or cause.__cause__ is None else f" ({cause.__cause__})"
        raise InputError(
            f"{name} is not downloaded yet, and {why}{detail}; run once online, copy "
            f"{constants.HF_HUB_CACHE} from a machine that has, or give a saved folder."
        ) from error


def checked_text(value: object) -> str:
    """A text within the length limit, which tokenizers can take. A number counts as its digits."""
    if not isinstance(value, str | int | float):
        raise InputError(f"A text must be a string, not {type(value).__name__}.")
    text = str(value)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"The text has {len(text):,} characters; shorten it to {MAX_TEXT_CHARACTERS:,}.")
    return text.encode(errors="replace").decode()  # JSON exports can hold half of an emoji
