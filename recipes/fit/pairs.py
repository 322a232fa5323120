"""Reviews put together from `subjects`: honest ones, and the same with one photo of something else."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from torch import Tensor

from fit.space import covered


@dataclass(frozen=True)
class Pair:
    """Places among the subjects. ``wrong`` is a place in ``photos``, or None for an honest review.

    Its ``fault`` is ``near`` for another thing of the same set, and ``foreign`` for one of another set.
    """

    set: str
    words: int | None
    listing: int | None
    photos: tuple[int, ...]
    listing_photo: int | None = None
    fault: str = "honest"
    wrong: int | None = None


def pairs(subjects: pd.DataFrame, together: Tensor) -> list[Pair]:
    maker = _Maker(subjects, together)
    honest = [pair for row in subjects.query("role != 'photo'").itertuples() for pair in maker.honest(row)]
    return honest + [wrong for pair in honest for wrong in maker.spoilt(pair)]


class _Maker:
    def __init__(self, subjects: pd.DataFrame, together: Tensor) -> None:
        self.rows, self.rng = subjects, random.Random(0)
        photos, listings = (subjects[subjects.role == role] for role in ("photo", "listing"))
        whole = photos[photos.kind == "whole"]
        self.own, self.titles = (_places(rows, ["set", "item"]) for rows in (photos, listings))
        general = listings[listings.set.isin(["written", "fashion"])]
        self.alike, self.titles_alike = _places(whole, "things"), _places(general, "things")
        self.pools, self.scenes = _places(whole, "set"), list(photos.index[photos.set == "sentiment"])
        self.strangers = list(photos.index[photos.kind == "stranger"])
        self.vague = list(subjects.query("role == 'words' and things == 'trade:any'").index)
        masks = {things: covered(things.split("|")) for things in subjects.things.unique()}
        near = {things: mask @ (together + together.T) for things, mask in masks.items()}
        self.differ = lambda first, second: not near[first] @ masks[second]

    def honest(self, row: pd.Series) -> Iterator[Pair]:
        """Words with and without a listing. A listing is also tried under words that say nothing."""
        if row.set in ("hotels", "perfume", "marketplace") or not (photos := self._photos(row)):
            return
        if row.role == "listing":
            yield Pair(row.set, self.rng.choice([None, self.rng.choice(self.vague)]), row.Index, photos)
            return
        yield Pair(row.set, row.Index, None, photos)
        if (row.set, row.kind) == (
            "plain",
            "",
        ) or row.things == "trade:any":  # they are few, so each is tried with more photos
            yield from (Pair(row.set, row.Index, None, self._photos(row)) for _ in range(4))
        titles = self.titles.get((row.set, row.item)) or self.titles_alike.get(row.things)
        if row.set == "dishes" and self.rng.random() < 0.3:
            titles = self.titles_alike["trade:food"]  # a restaurant's name
        others = [place for place in self.alike.get(row.things, ()) if self.rows.item[place] != row.item]
        shown = (
            self.rng.choice(others)
            if others and "trade:" not in row.things and self.rng.random() < 0.3
            else None
        )
        if titles and row.kind != "title":
            title = self.rng.choice(titles) if shown is None or self.rng.random() < 0.5 else None
            yield Pair(row.set, row.Index, title, photos, shown)

    def spoilt(self, pair: Pair) -> Iterator[Pair]:
        by_listing = pair.words is None or self.rows.things[pair.words] == "trade:any"
        things = self.rows.things[pair.listing if by_listing and pair.listing is not None else pair.words]
        several = pair.words is not None and self.rows.kind[pair.words] == "meal"
        foreign = self.rng.choice([name for name in self.pools if name != self.rows.set[pair.photos[0]]])
        near = self.rows.set[pair.photos[0]]
        for fault, pool in (
            ("near", [] if several else self.pools.get(near, [])),
            ("foreign", self.pools[foreign]),
        ):
            drawn = self.rng.sample(pool, min(len(pool), 20))
            photo = next((one for one in drawn if self.differ(things, self.rows.things[one])), None)
            if (pair.set, fault) == ("customer-photos", "foreign") and self.rng.random() < 0.7:
                photo = self.rng.choice(self.strangers)
            elif (pair.set, fault, things) == ("dishes", "near", "trade:food") and self._names_a_dish(pair):
                photo = drawn[0]  # of a dish outside the set's classes, nearly any other photo is wrong
            if photo is not None:
                wrong = self.rng.randrange(len(pair.photos))
                photos = (*pair.photos[:wrong], photo, *pair.photos[wrong + 1 :])
                yield replace(pair, photos=photos, fault=fault, wrong=wrong)

    def _names_a_dish(self, pair: Pair) -> bool:
        return any(self.rows.kind[one] != "vague" for one in (pair.words, pair.listing) if one is not None)

    def _photos(self, row: pd.Series) -> tuple[int, ...]:
        own = self.own.get((row.set, row.item), [])
        if row.set == "customer-photos":
            return tuple(own)
        if not own and row.things in ("boat", "guided tour", "trade:venues"):
            own = self.scenes
        elif row.things == "trade:any":
            own = self.rng.choice(list(self.pools.values()))
        own = own or self.alike.get(row.things, [])
        return tuple(self.rng.sample(own, min(len(own), self.rng.choice([1, 1, 1, 2]))))


def _places(rows: pd.DataFrame, by: str | list[str]) -> dict:
    return {key: list(group.index) for key, group in rows.groupby(by)}
