"""What the listing check's evidence is worth, from honest reviews and others that are put in their place.

Shops of several sizes are drawn from the tuning rows of five sets. It also prints the fit without each set.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from exports import real
from sklearn.linear_model import LogisticRegression

import mmreview
from mmreview.checks.interface import Review
from mmreview.checks.listing.hijacking import weigh
from mmreview.checks.listing.matcher import Listing, Matcher
from mmreview.checks.listing.odds import WEIGHTS
from mmreview.checks.listing.subjects import Subjects, Words

OUTPUT = WEIGHTS
# Of each set: the most reviews to take of a listing, and how many listings to draw for each size of shop.
SETS = {
    "goods": (10, 400),
    "hotels": (10, 80),
    "fashion": (4, 60),
    "marketplace": (30, 15),
    "perfume": (30, 8),
}
SHOPS = (1, 40, 200)  # listings
OTHER_KIND = 0.3  # a cosine of two titles, below which they name different things
WRONG_SHARE = 0.05  # in the loss, so that the line is right where flags are decided


def read_set(data: Path, name: str, models: mmreview.Models) -> list[Listing]:
    if name == "goods":
        rows = pd.read_csv(data / "listings" / "tune.csv", keep_default_na=False).query("kind == 'own'")
    else:
        rows = real(data, name, "tune")
    key = "item" if "item" in rows else "item_title"
    rows = rows.groupby(key).head(SETS[name][0])
    fields = rows.filter(["title", "text", "pros", "cons", "item_title", "item_category"])
    reviews = [Review(**one) for one in fields.to_dict("records")]
    subjects = models.once(Subjects, lambda: Subjects(models))
    words, described = subjects.words(reviews, models), subjects.descriptions(reviews)
    return [
        Listing(f"{name} {item}", described[places[0]], said)
        for item, places in rows.groupby(key).indices.items()
        if len(said := [words[place] for place in places if words[place]]) > 2
    ]


def evidence(matcher: Matcher, listing: Listing, strays: Sequence[Words] = ()) -> np.ndarray:
    """``[2, N]``, of its reviews and then of the strays."""
    profile = matcher.profile(listing)
    return matcher.evidence([*listing.reviews, *strays], profile, np.pad(profile.voices, (0, len(strays))))


def draw_cases(sets: dict[str, list[Listing]]) -> Iterator[tuple[str, str, float, bool]]:
    """The set, "review" or "listing", its evidence, and whether it is wrong."""
    random = np.random.default_rng(0)
    for (name, listings), size in product(sets.items(), SHOPS):
        left = SETS[name][1]
        while left > 0:
            shop = list(random.permutation(listings)[: min(size, int(0.85 * len(listings)))])
            items = {one.item for one in shop}
            absent = [one for one in sets["goods"] if one.item not in items]
            titles = np.array([one.description.vector.ravel() for one in absent], np.float32)
            matcher = Matcher(shop, [words for one in shop for words in one.reviews])
            for host in shop[:left]:
                cosines = titles @ host.description.vector.ravel()
                strays = absent[random.choice(np.flatnonzero(cosines < OTHER_KIND))].reviews[:6]
                (alone, together), count = evidence(matcher, host, strays), len(host.reviews)
                hijacked = evidence(matcher, replace(host, reviews=[*host.reviews[:2], *strays]))[0]
                yield from ((name, "review", one, place >= count) for place, one in enumerate(together))
                yield name, "listing", weigh(alone[:count], 0).evidence, False
                yield name, "listing", weigh(hijacked, 0).evidence, True
            left -= len(shop)


def line(cases: pd.DataFrame) -> list[float]:
    """The slope and the bias that make the evidence a log likelihood ratio."""
    shares = np.where(
        cases.wrong, WRONG_SHARE / cases.wrong.mean(), (1 - WRONG_SHARE) / (1 - cases.wrong.mean())
    )
    model = LogisticRegression(C=100).fit(cases[["evidence"]], ~cases.wrong, shares)
    bias = model.intercept_[0] + np.log(WRONG_SHARE / (1 - WRONG_SHARE))
    return [round(float(one), 2) for one in (model.coef_[0, 0], bias)]


def fit(data: Path, models: mmreview.Models) -> None:
    sets = {name: read_set(data, name, models) for name in SETS}
    cases = pd.DataFrame(draw_cases(sets), columns=["name", "of", "evidence", "wrong"])
    OUTPUT.write_text(
        json.dumps({of: line(some) for of, some in cases.groupby("of")}) + "\n", encoding="utf-8"
    )
    for name in SETS:
        print(f"Without {name}:", {of: line(some) for of, some in cases[cases.name != name].groupby("of")})
