"""The one error that mmreview raises for a caller's mistake."""


class InputError(ValueError):
    """Input that can't be used. The message names the cause and the mend, in one line."""
