"""The one error that mmreview raises for a caller's mistake, and a check that must not wait for torch."""


class InputError(ValueError):
    """Input that can't be used. The message names the cause and the mend, in one line."""


def checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must lie between 0 and 1, not {threshold}.")
    return float(threshold)
