"""What the listing check keeps of a review."""

from dataclasses import dataclass

import numpy as np

from mmreview.checks.listing.pictures import Pictures
from mmreview.checks.listing.subjects import Description, Words
from mmreview.checks.readings import Entry
from mmreview.model.ratings import Rating


@dataclass(frozen=True)
class ListingReading:
    """A review and its listing.

    Attributes:
        rating: It only earns a complaint an allowance, and is None if it can't be read.
        features: The direction of a ready vector, which stands for all the rest.
    """

    words: Words | None = None
    description: Description | None = None
    pictures: Pictures = Pictures()
    rating: Rating | None = None
    features: np.ndarray | None = None

    @property
    def vector(self) -> np.ndarray | None:
        """``[encoders, dim]``, of its words or its features."""
        if self.features is not None:
            return self.features[None]
        return self.words.vector if self.words else None


ListingEntry = Entry[ListingReading]
