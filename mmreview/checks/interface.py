"""What a check is given, and what it returns.

A check works in two steps. `Check.read` looks at each review alone and does all that is costly, so its
results can be computed on many machines and kept. `Check.judge` then sees the readings of the whole export,
with those that `Check.recall` has picked from the store, and uses no model. A single review is an
export of one.

In an audit, a check that has `Check.doubts` reads in stages: every review cheaply, and then in full those
that it doubts once it has seen the export.
"""

import copy
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

import regex

from mmreview.checks.policy import Action, Policy
from mmreview.checks.weights import Role
from mmreview.model.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from mmreview.checks.models import Models
    from mmreview.checks.readings import History, Readings

# Every check flags above this, so that their scores can be ranked together.
THRESHOLD = 0.5
_MAX_UNCERTAINTY = 0.5  # from which a check says "cannot tell"

BODY = ("text", "pros", "cons")  # the fields that hold what was written below the title
WORDS = ("title", *BODY)

R = TypeVar("R")
FINE = "review"  # the label of a review for which no code holds


def checked_code(code: str) -> str:
    """A code of a shop's own. It has no comma, and a spreadsheet takes it for no formula."""
    if code == FINE or not regex.fullmatch(r"[\p{L}\p{N}][\w-]{0,39}", code):
        raise InputError(
            f"{code[:50]!r} can't be a code; use up to 40 letters, digits and hyphens, and not {FINE!r}"
        )
    return code


def own_question(code: str) -> str:
    return f'Does the code "{code}" apply to this review?'


def valid_text(text: str) -> str:
    """Without the halves of emoji that JSON can hold, and that tokenizers and databases refuse."""
    return text.encode(errors="replace").decode()


def whole_id(name: str | None) -> str | None:
    """Without the ``.0`` that pandas writes after the numbers of a column with a gap."""
    return name[:-2] if name and name.endswith(".0") and name[:-2].isdecimal() else name


def plain_id(name: str) -> str:
    """Equal for two spellings of one id or account: a spreadsheet saves 007 as 7, and pandas 7 as 7.0."""
    name = whole_id(name) or name
    return unicodedata.normalize("NFKC", name).lstrip("0") if name.isdecimal() else name


@dataclass(frozen=True)
class Review:
    """One review and its listing. A check gets it with its author's words alone. What it lacks is None or ().

    Attributes:
        image: Its photos, each a path, bytes or an image. One that was refused is an ``InputError``.
        rating: As it was written, such as ``4`` or ``"4/5"``.
        item: The listing's id or, in an export without ids, its title.
        time: In seconds since 1970.
        id: What the export calls it.
        features: A ready vector, where the export holds one in place of the words.
        pros, cons: What was written in a form's boxes for likes and for dislikes.
        user: None also for a name that many people share, or a masked one.
        alias: That name. It tells the author from those with another, but not from those with the same.
        notices: What the platform had added to its words, such as that the product was free.
        unprompted: If its body has stock phrases or ticked lines, the rest of that.
        links: The targets of the links in its markup.
    """

    text: str | None = None
    title: str | None = None
    image: tuple[object, ...] = ()
    rating: str | float | None = None
    user: str | None = None
    item: str | None = None
    item_title: str | None = None
    item_image: tuple[object, ...] = ()
    item_category: str | None = None
    time: float | None = None
    id: str | None = None
    features: "np.ndarray | None" = field(default=None, compare=False)
    pros: str | None = None
    cons: str | None = None
    alias: str | None = None
    notices: tuple[str, ...] = ()
    unprompted: str | None = None
    links: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, str) and not value.isascii():
                object.__setattr__(self, name, valid_text(value))
            elif name in ("user", "item") and isinstance(value, str):
                object.__setattr__(self, name, whole_id(value))

    @property
    def body(self) -> str:
        """All that was written below the title."""
        return "\n".join(filter(None, (self.text, self.pros, self.cons)))

    @property
    def words(self) -> str:
        """The title and the body together."""
        return "\n".join(filter(None, (self.title, self.body)))

    def apart(self) -> "Review":
        """Without the lines of ``text`` that are its boxes', as when a table joins those into its text."""
        if not (self.text and (self.pros or self.cons)):
            return self
        boxed = {line.strip() for box in (self.pros, self.cons) for line in (box or "").splitlines()}
        rest = "\n".join(line for line in self.text.splitlines() if line.strip() not in boxed)
        return replace(self, text=rest.strip() or None)

    @property
    def columns(self) -> set[str]:
        """Those that an export of this one review would have."""
        fields = vars(self) | {"text": self.body or self.text}
        return {name for name, value in fields.items() if value is not None and not _is_empty(value)}


def _is_empty(value: object) -> bool:
    return isinstance(value, tuple) and not value


@dataclass(frozen=True)
class Finding:
    """What a check finds in one review. What the two beliefs leave of 1 is uncertainty: "cannot tell".

    Attributes:
        row: The review's number in its export, from 1.
        agree: The belief that the two things agree.
        conflict: The belief that they disagree. Above one half it is a flag, which a moderator should be
            more likely than not to uphold. Below that, it still orders the reviews.
        reason: One true sentence. A threshold may be lowered, so give one wherever there is some conflict.
        code: The kind of conflict, if the check knows several. A decision holds for one code.
        quote: The words at fault. Pages mark them in a flagged review, if they are one sentence.
        photos: The positions in ``Review.image`` of the photos at fault, worst first.
        fitting_photos: Those of the photos that were found to fit the review.
        others: The rows of other reviews that it involves.
        sources: If its ``photos`` are copies, for each the row and the position of the first that was posted.
        errors: Why parts of the review could not be used.
        note: One true sentence for when it is no flag: what agrees, or why it cannot tell. The demo shows it,
            and no store keeps it.
        noted: Whether its code holds and only makes a note. The runner sets this, and both beliefs to 0.
    """

    row: int
    agree: float = 0.0
    conflict: float = 0.0
    reason: str | None = None
    code: str = "conflict"
    quote: str | None = None
    photos: tuple[int, ...] = ()
    fitting_photos: tuple[int, ...] = ()
    others: tuple[int, ...] = ()
    sources: tuple[tuple[int, int], ...] = ()
    errors: tuple[str, ...] = ()
    note: str | None = field(default=None, compare=False)
    noted: bool = False

    @property
    def uncertainty(self) -> float:
        return max(0.0, 1 - self.agree - self.conflict)

    @property
    def tells(self) -> bool:
        return self.uncertainty < _MAX_UNCERTAINTY


@dataclass(frozen=True)
class ListingFinding:
    """A check's belief that a listing as a whole is at odds with its reviews, on the same scale."""

    item: str
    conflict: float
    reason: str | None = None

    @property
    def flagged(self) -> bool:
        return self.conflict > THRESHOLD


@dataclass(frozen=True)
class Code:
    """One kind of finding.

    Attributes:
        action: What it makes where it holds: a ``flag``, a ``note``, which changes no status, or ``nothing``.
        question: What a moderator is asked, if not the check's own. Pages then call the flag by its code.
    """

    action: Action = "flag"
    question: str | None = None

    def applied(self, finding: Finding) -> Finding:
        if self.action == "flag":
            return finding
        if self.action == "note" and finding.conflict > THRESHOLD:
            return replace(finding, agree=0.0, conflict=0.0, noted=True)
        return replace(finding, conflict=0.0, reason=None, quote=None)


@dataclass(frozen=True)
class Wording:
    """All that pages say of a check. It is stored with an audit, so they need not know the check itself.

    Attributes:
        compares: It follows "compares" in the report, as in "the rating with the words".
        question: What a moderator is asked. Yes confirms a flag.
        doubt: The reason that is shown with a sampled review, which has none of its own.
        cause: Why a summary leaves a flagged review out, as in "copied".
        needs: What one review must have, in the demo's words.
        codes: Those that a policy may name. One that is not here makes a flag.
    """

    compares: str
    question: str
    doubt: str = "The check has a slight doubt."
    cause: str = "flagged"
    needs: str = "more of the review"
    codes: dict[str, Code] = field(default_factory=dict)

    def code(self, name: str) -> Code:
        return self.codes.get(name) or Code()

    @property
    def lists_codes(self) -> bool:
        """Whether the check's name alone would not tell what it has found."""
        return any(one.action == "note" or one.question for one in self.codes.values())

    def of(self, code: str) -> "Wording":
        """For one code's flags."""
        question = self.code(code).question
        return replace(self, question=question, cause=code) if question else self


class Check(ABC, Generic[R]):
    """One comparison. Subclass it, and give an instance to ``register_check``.

    Attributes:
        name: As in ``--checks``, and in the columns ``<name>_status`` and ``<name>_conflict``.
        wording: What the report, the queue, the summaries and the demo say of it.
        needs: Groups of columns. It runs on an export that has at least one column of each group.
        reads: The fields of `Review` that it uses. A bad cell in one of them costs its row this check.
        reading: The type that `read` returns: a number, text, a NumPy array, or a list, tuple or dataclass
            of those. It is stored for every review, so float16 is worth using.
        uses: The models that `read` uses. Its readings and its part of a profile hold only for those.
        version: Raise it when `read` changes, so that stored readings are made again.
        scores_items: Whether `judge` also yields a `ListingFinding` for listings.
    """

    name: ClassVar[str]
    wording: Wording
    needs: ClassVar[tuple[tuple[str, ...], ...]]
    reads: tuple[str, ...]
    reading: type[R]
    uses: ClassVar[tuple[Role, ...]] = ("photo", "text", "stars")
    version: int = 1
    scores_items: ClassVar[bool] = False

    @classmethod
    def lacks(cls, columns: Collection[str]) -> list[tuple[str, ...]]:
        """The groups of `needs` that have none of these columns."""
        return [group for group in cls.needs if not any(column in columns for column in group)]

    def under(self, policy: Policy) -> Self:
        """A copy, whose codes make what a shop's policy says."""
        other, codes, actions = copy.copy(self), self.wording.codes, policy.codes
        changed = {name: replace(one, action=actions.get(name, one.action)) for name, one in codes.items()}
        other.wording = replace(self.wording, codes=changed)
        return other

    @abstractmethod
    def read(self, reviews: Sequence[Review], models: "Models") -> Sequence[R | InputError | None]:
        """For each review, whatever its batch: a reading, why there can be none, or None if it says nothing.

        A model is loaded when it is first used, so use none that these reviews don't need.
        """

    @abstractmethod
    def judge(self, readings: "Readings[R]") -> Iterator[Finding | ListingFinding]:
        """Findings in any order, at most one for each row and code. A row without one can't be told.

        ``readings`` is on disk and may be gone through many times. Hold little for each row.

        A finding on a recalled review counts only if it is a new flag with one of the export's among its
        ``others``, or ends a flag that rested on those alone: it is seen without its own surroundings.
        """

    def doubts(self, readings: "Readings[R]", threshold: float) -> Iterable[int]:
        """The rows that a full reading might put above ``threshold``, or that such a flag would rest on.

        Only a check that has this method may cut corners in `read`, and only where ``models.fast``.
        """
        return ()

    @property
    def skims(self) -> bool:
        return type(self).doubts is not Check.doubts

    def recall(self, readings: "Readings[R]", history: "History") -> Iterable[int]:
        """The stored reviews that `judge` should see too: by default, the same users' and items' latest."""
        postings = readings.postings()
        users, items = {one.user for one in postings if one.user}, {one.item for one in postings if one.item}
        each = max(1, history.room // max(1, len(users) + len(items)))
        yield from (one.review for user in users for one in history.of_user(user, each))
        yield from (one.review for item in items for one in history.of_item(item, each))

    def keys(self, reading: R) -> Iterable[int]:
        """Numbers below 2**63 to file a review under, for `History.filed_under` to find it by."""
        return ()
