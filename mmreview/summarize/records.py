"""What is said of one item. Rows are numbered from 1, as in an audit, and ``ids`` name the same reviews."""

from dataclasses import dataclass, field
from datetime import date

from mmreview.batch.summary import plural
from mmreview.summarize.topics import OTHER


@dataclass(frozen=True)
class Statement:
    """Some reviews praise one thing, or complain of it.

    Attributes:
        topic: None for the item as a whole, and ``other`` for what fits none of the topics that were given.
        quote: A sentence of the review in ``quote_row``, as it was written.
        span: Where the opinion's words are in it.
        disagreeing_rows: Other reviews, which take the opposite side on this topic.
    """

    topic: str | None
    praises: bool
    rows: tuple[int, ...]
    ids: tuple[str, ...]
    quote: str
    quote_row: int
    span: tuple[int, int]
    disagreeing_rows: tuple[int, ...] = ()

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def has_topic(self) -> bool:
        return self.topic not in (None, OTHER)


@dataclass(frozen=True)
class Period:
    """The reviews that say something, ``among`` all the reliable ones with words from these days."""

    first: date
    last: date
    among: int
    rows: tuple[int, ...]
    ids: tuple[str, ...]

    @property
    def count(self) -> int:
        return len(self.rows)

    def __str__(self) -> str:
        share = self.count / self.among
        return f"{self.count:,} of {self.among:,} ({share:.0%}) from {self.first} to {self.last}"


@dataclass(frozen=True)
class Change:
    """A topic is praised, or complained of, more or less than before. ``chance`` is the test's p-value."""

    topic: str
    praises: bool
    rose: bool
    recent: Period
    before: Period
    chance: float

    @property
    def direction(self) -> str:
        return "better" if self.rose == self.praises else "worse"


@dataclass(frozen=True)
class CustomerPhoto:
    """A photo by its row, its position there, and its name if it has one. The thumbnail is a data URI."""

    row: int
    index: int
    name: str | None
    thumbnail: str | None = field(repr=False)


@dataclass(frozen=True)
class ItemSummary:
    """One item, or the whole export. Topics that more reviews name come first, and the better photos.

    Each of its ``reviews`` is either in a statement, or ``silent``, or ``left_out``.

    Attributes:
        rating, reliable_rating: The mean of all its reviews, and of the reliable ones.
        incentivised: The rows that say that they were rewarded, and are reliable but for that.
        rating_with_incentives, rating_without_incentives: The reliable rating with those, and without.
        changes: The surest first.
        left_out: By cause, the rows that are not reliable.
        silent: By cause, the reliable rows that are in no statement. They count in the ratings.
        notes: By code, the reliable rows that have that note, such as that the product was free.
        warning: Why the listing as a whole is at odds with its reviews, if it is.
    """

    item: str
    title: str | None
    reviews: int
    reliable_reviews: int
    rating: float | None
    reliable_rating: float | None
    incentivised: list[int]
    rating_with_incentives: float | None
    rating_without_incentives: float | None
    praise: list[Statement]
    complaints: list[Statement]
    changes: list[Change]
    photos: list[CustomerPhoto]
    left_out: dict[str, list[int]]
    silent: dict[str, list[int]]
    notes: dict[str, list[int]]
    warning: str | None

    @property
    def stating_reviews(self) -> int:
        """Those that are in a statement."""
        return self.reliable_reviews - sum(map(len, self.silent.values()))

    @property
    def disagreements(self) -> list[tuple[Statement, Statement]]:
        """The praise and the complaint of each topic on which different reviews take different sides."""
        against = {one.topic: one for one in self.complaints if one.has_topic and one.disagreeing_rows}
        pairs = [(one, against[one.topic]) for one in self.praise if one.topic in against]
        return sorted(pairs, key=lambda pair: -min(one.count for one in pair))

    @property
    def incentive_note(self) -> str:
        """Its two ratings in a sentence."""
        both, without = self.rating_with_incentives, self.rating_without_incentives
        some = plural(len(self.incentivised), "incentivised review")
        if not self.incentivised:
            return "No review was found to be incentivised."
        if both is None:
            return f"It has {some}, and no rating."
        if without is None:
            return f"Rated {both:.2f} with {some}; no other reliable review has a rating."
        return f"Rated {both:.2f} with {some}, and {without:.2f} without."
