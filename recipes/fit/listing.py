"""The listing check's network, from honest reviews and from others that are put in their place.

Exports of many sizes and layouts are drawn from the tuning rows of six sets. It prints how the network does
on each trade when that is left out, and with it its languages.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from exports import real
from scipy.special import logit

import mmreview
from mmreview.checks.interface import Review
from mmreview.checks.listing.hijacking import summary
from mmreview.checks.listing.matcher import FEATURES, Listing, Matcher
from mmreview.checks.listing.odds import MOST_STRAYS, USUAL_SHARE, WEIGHTS, Network
from mmreview.checks.listing.subjects import Description, Subjects, Words, background

OUTPUT = WEIGHTS
# Each set's trade, a category that is true of all its listings, and the most reviews to take of one.
SETS = {
    "goods": ("goods", "Electronics, Home & Kitchen", 10),
    "hotels": ("places", "Hotels", 10),
    "restaurants": ("places", "Restaurants", 40),
    "marketplace": ("clothes", "Clothing", 60),
    "fashion": ("clothes", "Women", 4),
    "perfume": ("perfume", "Beauty", 120),
}
# What a listing is described by, and how often. A brand says nothing, and a fanciful name misleads.
LAYOUTS = {"title": 10, "nothing": 4, "brand": 2, "category": 2, "fanciful": 1}
SHOPS = (1, 2, 5, 30, 300)  # listings
PEERS = (1, 3, 8, 8, 30, 100)
DRAWS, FEW_DRAWS = {"goods": 60, "mixed": 25}, 8  # listings, for each size and each count in LAYOUTS
RESTAURANTS = """Luigi's Pizzeria, Sakura Sushi Bar, The Old Mill, Blue Door Bistro, Taqueria El Sol, Pho 88,
Golden Dragon, Smokey Joe's BBQ, Café Central, The Red Lion, Bombay Curry House, Harbour Fish Grill,
Chez Marie, Burger Barn, Olive & Thyme, Corner Bakery, The Steak House, Mama Rosa, Union Taproom, Sun Diner"""
OTHER_KIND = 0.35  # a cosine of two titles, below which they name different things
HIDDEN, STEPS, BATCH, PENALTY = 24, 2500, 1024, 6e-6
KINDS, REMARKS_SHARE = ("honest", "remarks", "strays"), 0.05
HONEST_ODDS = 30  # in the loss, so that the network is spent on the rare honest review that seems a stray


class Sold(NamedTuple):
    trade: str
    item: str
    descriptions: dict[str, Description | None]
    reviews: list[Words]


class Case(NamedTuple):
    """Features ``[N, F]`` under one listing: of its reviews, of a remark, and of another listing's reviews.

    Attributes:
        whole: For the listing as it is and as hijacked, its reviews' features and their joint ones.
    """

    trade: str
    honest: np.ndarray
    remarks: np.ndarray
    strays: np.ndarray
    whole: Sequence[tuple[np.ndarray, np.ndarray]] = ()


def sentences(data: Path, category: str) -> pd.DataFrame:
    """Restaurant sentences in three languages that are about this alone, with their first ``target``."""
    rows = pd.read_csv(data / "aspects" / "sentences.csv.gz").query("split == 'tune'")
    opinions = rows.opinions.map(json.loads)
    about = opinions.map(lambda some: {str(one[1]).partition("#")[0] for one in some} == {category})
    return rows[about].assign(target=opinions[about].map(lambda some: some[0][0].lower()))


def tuning_rows(data: Path, name: str) -> pd.DataFrame:
    if name == "goods":
        return pd.read_csv(data / "listings" / "tune.csv", keep_default_na=False).query("kind == 'own'")
    rows = real(data, name, "tune")
    if name == "restaurants":  # A place comes with more than its name says.
        drinks = sentences(data, "drinks").groupby("language").head(60)
        rows = pd.concat([rows[["text"]], drinks[["text"]]])
        rows["item_title"] = np.resize([one.strip() for one in RESTAURANTS.split(",")], len(rows))
    return rows if "item" in rows else rows.assign(item=rows.item_title)


def read_set(data: Path, name: str, subjects: Subjects) -> list[Sold]:
    trade, category, most = SETS[name]
    rows = tuning_rows(data, name).groupby("item").head(most).reset_index(drop=True)
    fields = rows.filter(["title", "text", "pros", "cons", "item_title", "item_category"])
    reviews = [Review(**one) for one in fields.to_dict("records")]
    names = [line.partition(":")[0] for line in background("subjects")]
    layouts = {
        "title": reviews,
        "nothing": [Review()] * len(reviews),
        "brand": [Review(item_title=(one.item_title or "Style").split()[0]) for one in reviews],
        "category": [Review(item_category=category)] * len(reviews),
        "fanciful": [Review(item_title=f"The Golden {one}") for one in np.resize(names, len(reviews))],
    }
    words, described = (
        subjects.words(reviews),
        {key: subjects.descriptions(one) for key, one in layouts.items()},
    )
    return [
        Sold(trade, f"{name} {item}", {key: one[places[0]] for key, one in described.items()}, said)
        for item, places in rows.groupby("item").indices.items()
        if (said := [words[place] for place in places if words[place]])
    ]


def read_remarks(data: Path, subjects: Subjects) -> list[Words]:
    """Real praise and complaints that are honest under any listing: of the seller, delivery and service."""
    service = sentences(data, "service")
    usual = service.groupby("language").target.transform(lambda one: one == one.mode()[0])
    seller = real(data, "spam", "tune").query("label == 'brand only'").head(200)
    return subjects.words([Review(text) for text in [*service.text[usual], *seller.text]])


def draw_cases(sets: dict[str, list[Sold]], remarks: Sequence[Words]) -> Iterator[Case]:
    random = np.random.default_rng(0)

    def some(things: Sequence, count: int) -> list:
        return [things[place] for place in random.permutation(len(things))[:count]]

    def foreign(name: str, layout: str, host: Sold, absent: list[Sold]) -> list[Words]:
        """The reviews of a listing that is not in the export: of another kind, or of another trade."""
        if name == "goods" and layout != "category" and random.random() < 0.8:
            title = host.descriptions["title"].vector
            for one in some(absent, 20):
                if np.vdot(title, one.descriptions["title"].vector) < OTHER_KIND:
                    return one.reviews
        other = random.choice([one for one in sets if SETS[one][0] != host.trade])
        return some(sets[other], 1)[0].reviews

    shops = sets | {"mixed": [one for shop in sets.values() for one in some(shop, 15)]}
    for (name, shop), layout, size in product(shops.items(), LAYOUTS, SHOPS):
        if layout == "fanciful" and (size == 1 or name in DRAWS):  # Only a shop of one trade can show that.
            continue
        left = LAYOUTS[layout] * DRAWS.get(name, FEW_DRAWS)
        while left > 0:
            shuffled, count = some(shop, len(shop)), min(size, int(0.85 * len(shop)))
            hosts = shuffled[:count]
            export = [Listing(one.item, one.descriptions[layout], some(one.reviews, 30)) for one in hosts]
            matcher = Matcher(export)
            for host in hosts[:left]:
                own = some(host.reviews, 30)
                strays = some(foreign(name, layout, host, shuffled[count:]), len(own))
                peers = some(own[1 + len(own) // 5 :], random.choice(PEERS))
                listing = Listing(host.item, host.descriptions[layout], peers)
                yield from listing_cases(host.trade, matcher, listing, own, some(remarks, 1), strays)
            left -= count


def listing_cases(
    trade: str,
    matcher: Matcher,
    listing: Listing,
    own: list[Words],
    remarks: list[Words],
    strays: list[Words],
) -> Iterator[Case]:
    features = matcher.features([*own, *remarks, *strays], listing)
    honest, remarked, moved = np.split(features, [len(own), len(own) + len(remarks)], 1)
    if listing.reviews:  # The first fifth are not among those, just as the strays are not.
        held = 1 + len(own) // 5
        yield Case(trade, honest[1, :held], remarked[1], moved[1, :held])
    if (
        listing.description
    ):  # A hijacked listing keeps a quarter of its own, and is as large as an honest one.
        size, whole = min(len(own), len(strays) * 4 // 3), []
        for kept in (size, size // 4):
            joint = matcher.jointly(replace(listing, reviews=[*own[:kept], *strays][:size]))
            whole.append((np.concatenate([honest[0, :kept], moved[0]])[:size], joint))
        yield Case(trade, honest[0], remarked[0], moved[0], whole)


def train(kinds: Sequence[np.ndarray], shares: Sequence[float], signs: Sequence[int]) -> Network:
    """From the features of some kinds of honest rows, with their ``shares``, and last of wrong ones.

    Each feature keeps its sign, so that the network behaves on trades that it has not seen.
    """
    rows = [torch.tensor(one, dtype=torch.float32) for one in kinds]
    mean, spread = rows[0].mean(0), rows[0].std(0).where(rows[0].std(0) > 0, torch.inf)
    generator = torch.Generator().manual_seed(0)
    hidden = 0.2 * torch.randn(len(signs), HIDDEN, generator=generator)
    bias, output, offset = torch.zeros(HIDDEN), torch.full((HIDDEN,), 0.5), torch.zeros(())
    optimizer = torch.optim.Adam([one.requires_grad_() for one in (hidden, bias, output, offset)], 0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, STEPS)
    weights = torch.tensor([*(HONEST_ODDS * one for one in shares), 1]) / (HONEST_ODDS + 1)
    sides, signed = torch.tensor([*(-1 for _ in shares), 1])[:, None], torch.tensor(signs)[:, None]
    for _ in range(STEPS):
        batch = torch.stack([one[torch.randint(len(one), (BATCH,), generator=generator)] for one in rows])
        odds = ((batch - mean) / spread @ hidden + bias).tanh() @ output + offset + np.log(HONEST_ODDS)
        loss = torch.nn.functional.softplus(sides * odds).mean(1) @ weights
        optimizer.zero_grad()
        (loss + PENALTY * (hidden.square().sum() + 0.1 * output.square().sum())).backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():
            hidden[(hidden * signed < 0) | (hidden.abs() < 1e-9)] = 0  # Tinier numbers are slow.
            output.clamp_(0)
    layers = hidden / spread[:, None], bias - mean / spread @ hidden, output, offset
    return Network(*(one.detach().double().numpy().round(5) for one in layers))


def for_reviews(cases: Sequence[Case]) -> Network:
    kinds = [np.concatenate([getattr(one, kind)[:4] for one in cases]) for kind in KINDS]
    return train(kinds, [1 - REMARKS_SHARE, REMARKS_SHARE], list(FEATURES.values()))


def for_listings(cases: Sequence[Case], reviews: Network) -> Network:
    pairs = [[summary(reviews(rows), joint) for rows, joint in one.whole] for one in cases if one.whole]
    return train(list(np.swapaxes(pairs, 0, 1)), [1], [1, 0, *FEATURES.values()])


def fit(data: Path, models: mmreview.Models) -> None:
    cases: list[Case] = []
    # English that only the multilingual encoder has read stands in for the languages that the sets lack.
    for subjects in (Subjects(models, has_english=True), Subjects(models, has_english=False)):
        sets = {name: read_set(data, name, subjects) for name in SETS}
        cases += draw_cases(sets, read_remarks(data, subjects))
    reviews = for_reviews(cases)
    networks = {"review": reviews, "listing": for_listings(cases, reviews)}
    numbers = {
        of: {name: one.tolist() for name, one in both._asdict().items()} for of, both in networks.items()
    }
    OUTPUT.write_text(json.dumps(numbers) + "\n", encoding="utf-8")
    for trade in dict.fromkeys(one.trade for one in cases):
        network = for_reviews([one for one in cases if one.trade != trade])
        for kind in KINDS:
            ratios = network(np.concatenate([getattr(one, kind) for one in cases if one.trade == trade]))
            flagged = " to ".join(f"{np.mean(ratios < logit(one)):.2%}" for one in (USUAL_SHARE, MOST_STRAYS))
            print(f"{trade}, left out: {flagged} of {kind} flagged")
