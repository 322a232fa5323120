"""What words are about, measured against a fixed background, which a single review can be judged by.

The subjects are the catalogue's things, with what is said of each. ``remarks.txt`` holds what is said of
anything; the directions of those remarks are removed from the embeddings.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources

import numpy as np
import regex
from scipy.special import softmax

from mmreview.checks.embedding import embed_words, estimate_words
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.wording import ends, languages, unit_rows
from mmreview.model.errors import InputError
from mmreview.model.matching.catalogue import trades
from mmreview.model.pinned import ENGLISH_MODEL

_ENGLISH_SHARE = 0.75
_ENGLISH_DOUBT = 0.1  # of the likeliest language's probability
_SHARPNESS, _ENGLISH_SHARPNESS = 24.0, 30.0  # log odds for a unit of cosine with a subject
_TITLE_SHARPNESS = 0.85  # times that
_REMARK_DIRECTIONS = 10
_HALF_WEIGHT_BYTES = 50  # of distinct words; bytes, as a Chinese character says more than a letter
_VAGUE_TITLE, _CLEAR_TITLE = 0.25, 0.45  # cosines with the nearest subject
_CATEGORY_WEIGHT = 0.7
_PLACE_SHARE = 0.02  # that each place has at least, under what may be a name
_REMARK_COSINES, _REMARK_WEIGHTS = (0.5, 0.62), (1, 0.5)
_NAMED_COSINE, _NAMED_LEAD = 0.35, 0.12  # below these, the nearest subject is often wrong

_DESCRIBED = [(trade, thing) for trade in trades() for thing in (*trade.things, *trade.broad) if thing.said]
SUBJECTS = [thing.description for _, thing in _DESCRIBED]
REMARKS = (resources.files(__package__) / "remarks.txt").read_text(encoding="utf-8").splitlines()
_PLACES = np.array([trade.place for trade, _ in _DESCRIBED])


@dataclass(frozen=True)
class Words:
    """A review's words.

    Attributes:
        vector: ``[encoders, dim]``, their embedding, of length 1 in all.
        weight: From 0 to 1, how much so few words can show.
        sharpness: The log odds that a unit of cosine is worth.
        subjects: ``[S]``, their cosine with each subject.
        remark: A factor on evidence against them, which is less where they are like a remark.
    """

    text: str
    vector: np.ndarray
    weight: float
    sharpness: float
    subjects: np.ndarray
    remark: float


@dataclass(frozen=True)
class Description:
    """A listing's title and category.

    Attributes:
        vector: Like a review's, but without what all subjects and all remarks share.
        subjects: ``[S]``, the probability of each subject.
        clarity: From 0 to 1, how surely they name a kind of thing. A hotel's or a novel's name does not.
    """

    text: str
    vector: np.ndarray
    subjects: np.ndarray
    clarity: float
    titled: bool


def named(words: Words, description: Description | None) -> str | None:
    """What the words are about, if it leads all but its look-alikes and is not the description's."""
    best = int(words.subjects.argmax())
    rival = words.subjects[_rivals(best)].max()
    clear = words.subjects[best] >= max(_NAMED_COSINE, rival + _NAMED_LEAD)
    if not clear or (description and description.subjects.argmax() == best):
        return None
    return _DESCRIBED[best][1].label


@cache
def _rivals(subject: int) -> np.ndarray:
    """``[S]``: all but its look-alikes."""
    trade, thing = _DESCRIBED[subject]
    alike = {thing.label, *(name for line in trade.together if thing.label in line for name in line)}
    return np.array([other.label not in alike for _, other in _DESCRIBED])


def _category_words(category: str) -> str:
    """``Home&Kitchen|SmallAppliances`` as words."""
    return regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|&", " ", regex.sub(r"\s*[|>/]+\s*", ", ", category))


class _Space:
    """One sentence encoder, and the background as it embeds it."""

    def __init__(self, models: Models, encoder: str | None = None) -> None:
        self.encoder = encoder
        subjects, self.remarks = (
            unit_rows(np.array(models.texts(texts, encoder))) for texts in (SUBJECTS, REMARKS)
        )
        self._generic = np.linalg.svd(self.remarks, full_matrices=False)[2][:_REMARK_DIRECTIONS]
        self._centre = subjects.mean(0)
        self.subjects = self.direction(subjects)

    def direction(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._centre
        return unit_rows(centred - centred @ self._generic.T @ self._generic)


@dataclass(frozen=True)
class _Embedding:
    """A text's unit vector in each space that read it, and each one's share."""

    spaces: Sequence[_Space]
    vectors: np.ndarray
    shares: np.ndarray

    @property
    def sharpness(self) -> float:
        return _ENGLISH_SHARPNESS if len(self.spaces) > 1 else _SHARPNESS

    def cosines(self, of: str = "subjects") -> np.ndarray:
        """With each of the ``subjects``, or of the ``remarks``."""
        pairs = zip(self.spaces, self.vectors, strict=True)
        return self.shares @ [getattr(space, of) @ one for space, one in pairs]

    def direction(self) -> "_Embedding":
        vectors = [space.direction(one) for space, one in zip(self.spaces, self.vectors, strict=True)]
        return _Embedding(self.spaces, np.array(vectors), self.shares)


class Subjects:
    """Reads words and descriptions against the background.

    The shared encoder knows many languages. English is also read by a smaller one that was trained for
    search, and knows far better what is said of which product. A vector has one row for each, scaled by the
    square root of its share, so that a dot product blends their cosines and still works across languages.
    """

    def __init__(self, models: Models) -> None:
        self._models, self._shared = models, _Space(models)
        self._has_english = models.is_default("text")

    @cached_property
    def _english(self) -> _Space:
        return _Space(self._models, ENGLISH_MODEL)

    def words(self, reviews: Sequence[Review], models: Models) -> list[Words | InputError | None]:
        """``models`` say whether they are skimmed. Of plain English, the shared embedding is an estimate."""

        def encode(space: _Space, places: Sequence[int]) -> Sequence[np.ndarray | InputError | None]:
            some = [reviews[one] for one in places]
            return (
                embed_words(some, models, space.encoder, skim=True)
                if space.encoder
                else estimate_words(some, models)
            )

        texts = [ends(review.words) for review in reviews]
        embedded = self._embed(texts, encode)
        return [
            self._words(text, one) if isinstance(one, _Embedding) else one
            for text, one in zip(texts, embedded, strict=True)
        ]

    def descriptions(self, reviews: Sequence[Review]) -> list[Description | InputError | None]:
        """Of each review's listing."""
        names = [(one.item_title or "", _category_words(one.item_category or "")) for one in reviews]
        texts = list({text: None for pair in names for text in pair if text.strip()})

        def encode(space: _Space, places: Sequence[int]) -> Sequence[np.ndarray | InputError]:
            return self._models.texts([texts[one].lower() for one in places], space.encoder)

        embedded = dict(zip(texts, self._embed([ends(text) for text in texts], encode), strict=True))
        described: dict[tuple[str, str], Description | InputError | None] = {}
        for pair in set(names):
            parts = [embedded[text] for text in pair if text.strip()]
            usable = [part.direction() for part in parts if isinstance(part, _Embedding)]
            if error := next((part for part in parts if isinstance(part, InputError)), None):
                described[pair] = error
            else:
                described[pair] = self._description(*pair, usable) if usable else None
        return [described[pair] for pair in names]

    def _embed(
        self,
        texts: Sequence[str],
        encode: Callable[[_Space, Sequence[int]], Sequence[np.ndarray | InputError | None]],
    ) -> list[_Embedding | InputError | None]:
        """``encode`` embeds the things at some places in ``texts``, which serve to tell their language."""
        shared = encode(self._shared, range(len(texts)))
        places = [
            place
            for place, vector in enumerate(shared)
            if self._has_english and isinstance(vector, np.ndarray) and _may_be_english(texts[place])
        ]
        english = dict(zip(places, encode(self._english, places), strict=True)) if places else {}
        embedded: list[_Embedding | InputError | None] = []
        for place, vector in enumerate(shared):
            if not isinstance(vector, np.ndarray):
                embedded.append(vector)
            elif isinstance(second := english.get(place), np.ndarray):
                shares = np.array([1 - _ENGLISH_SHARE, _ENGLISH_SHARE])
                embedded.append(
                    _Embedding([self._shared, self._english], unit_rows(np.stack([vector, second])), shares)
                )
            else:
                embedded.append(_Embedding([self._shared], unit_rows(vector[None]), np.ones(1)))
        return embedded

    def _words(self, text: str, embedding: _Embedding) -> Words:
        size = len(" ".join(set(text.lower().split())).encode())
        return Words(
            text,
            self._vector(embedding).astype(np.float16),
            size / (size + _HALF_WEIGHT_BYTES),
            embedding.sharpness,
            embedding.cosines().astype(np.float16),
            float(np.interp(embedding.cosines("remarks").max(), _REMARK_COSINES, _REMARK_WEIGHTS)),
        )

    def _description(self, title: str, category: str, parts: Sequence[_Embedding]) -> Description:
        cosines = np.array([part.cosines() for part in parts])
        clarities = ((cosines.max(1) - _VAGUE_TITLE) / (_CLEAR_TITLE - _VAGUE_TITLE)).clip(0, 1)
        weights = (clarities + 0.1) * [1, _CATEGORY_WEIGHT][: len(parts)]
        sharpness = _TITLE_SHARPNESS * np.array([[part.sharpness] for part in parts])
        subjects = np.average(softmax(sharpness * cosines, 1), 0, weights)
        if not category and _may_be_name(title):
            subjects[_PLACES] = subjects[_PLACES].clip(_PLACE_SHARE)
        vector = np.average([self._vector(part) for part in parts], 0, weights)
        vector /= max(float(np.linalg.norm(vector)), 1e-6)
        return Description(
            ends(title or category),
            vector.astype("f2"),
            subjects.astype("f4"),
            float(clarities.max()),
            bool(title),
        )

    def _vector(self, embedding: _Embedding) -> np.ndarray:
        scaled = np.sqrt(embedding.shares)[:, None] * embedding.vectors
        return np.pad(scaled, [(0, 1 + self._has_english - len(scaled)), (0, 0)])


def _may_be_name(title: str) -> bool:
    """Short, with no long word in small letters. "Le Petit Jardin" may sell no plants."""
    return len(title.encode()) <= 40 and not regex.search(r"\b\p{Ll}{4}", title)


def _may_be_english(text: str) -> bool:
    """Short texts, and titles full of model numbers, leave much doubt."""
    shares = languages(text)
    return shares["en"] >= _ENGLISH_DOUBT * max(shares.values())
