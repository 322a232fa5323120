"""What the reuse check keeps of a review."""

from dataclasses import dataclass

import numpy as np

from mmreview.checks.reuse.photo_copies import Thumbnail


@dataclass(frozen=True)
class ReuseReading:
    """What it takes to find a review's copies.

    Attributes:
        photos: A thumbnail of each, or None for one that is blank or can't be read.
        listings_photo: The position of a photo that is the listing's own.
        words, sketch: The text, if it is long.
        wording: A hash of its title and text, or None if it has neither.
        alias: As in `Review`.
    """

    id: str | None
    photos: list[Thumbnail | None]
    listings_photo: int | None
    words: str | None
    sketch: np.ndarray | None
    wording: str | None
    errors: tuple[str, ...]
    alias: str | None = None
