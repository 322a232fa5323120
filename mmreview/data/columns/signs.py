"""The signs by which a column is known: what it holds, how it varies with the others, and its heading.

Each sign is a name with a number from 0 to 1. After a change, run ``recipes/refit.py DATA --only columns``.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
import regex

from mmreview.data.columns.headings import roles
from mmreview.data.columns.samples import Sample
from mmreview.data.columns.shapes import shape_of
from mmreview.data.columns.words import words_of

Signs = dict[str, float]
Found = Iterator[tuple[str, float]]

_COLUMNS_COMPARED = 100
_MARKS = {
    "ends a sentence": regex.compile(r"[.!?。！？…]\W{0,9}$"),
    "has a comma": regex.compile(r"[,，、]"),
    "has digits": regex.compile(r"\d"),
    "starts with a digit": regex.compile(r"^\d"),
    "has no letter case": regex.compile(r"^[^\p{Lu}\p{Ll}]*$"),
    "starts in lower case": regex.compile(r"^\p{Ll}"),
    "is in capitals": regex.compile(r"^(?=.*\p{Lu})\P{Ll}*$"),
    "is in title case": regex.compile(r"^\p{Lu}\S*( [^\p{Ll}\s]\S*)+$"),
    "is hyphenated": regex.compile(r"^\w+(-\w+)+$"),
}
_HOST = regex.compile(r"^(\w+:)?//[^/]*")


def read_signs(samples: Sequence[Sample], rows: int) -> list[Signs]:
    """Those of each of a table's columns. All have some text, and ``rows`` were sampled."""
    compared = samples[:_COLUMNS_COMPARED]
    table = dict(_of_table(compared, rows))
    longest = max((one.words for one in samples if one.is_varied), default=0)
    return [
        table
        | dict(_of_content(sample, rows, longest))
        | dict(_of_ratings(sample))
        | dict(_of_variation(sample, compared))
        | dict(_of_heading(sample, compared))
        for sample in samples
    ]


def _steps(name: str, value: float, steps: Sequence[float]) -> Found:
    return ((f"{name} over {step}", 1) for step in steps if value > step)


def _of_content(sample: Sample, rows: int, longest: float) -> Found:
    size, lengths = len(sample.some), [len(text) for text in sample.texts]
    yield from ((f"holds {shape}", count / size) for shape, count in sample.shapes.items())
    yield from ((f"may be {role}", 1) for role in sample.may_be & {"text", "rating", "time", "image"})
    yield from _steps("filled", len(sample.values) / rows, (0.25, 0.5, 0.8, 0.99))
    yield from _steps("characters", fmean(lengths), (2.5, 5, 9, 15))
    yield from _steps("words", sample.words, (0.5, 1.2, 2, 3, 5, 8, 16))
    yield "varies in length", min(float(np.std(lengths)) / fmean(lengths), 1)
    yield "share of the longest", min(sample.words / longest, 1) if longest else 0
    yield "is the longest", sample.words == longest > 0
    yield "lists photos", any(len(value.photos) > 1 for value in sample.some)
    for name, mark in _MARKS.items():
        yield name, sum(bool(mark.search(text)) for text in sample.wording) / size
    owners = {_owner_in(text) for text in sample.texts[:3] if shape_of(text) in ("link", "photo", "path")}
    if len(owners) == 1 and (owner := owners.pop()):
        yield f"leads to {owner}", 1


def _owner_in(address: str) -> str | None:
    """The folders of ``accounts/1/locations/7`` say what it names, as a heading would."""
    groups = [word.group for word in words_of(_HOST.sub("", address).rpartition("/")[0])]
    return next((group for group in reversed(groups) if group in ("review", "user", "item")), None)


def _of_ratings(sample: Sample) -> Found:
    """People give high ratings most, counts start at 0, and nobody gives 4.3 stars."""
    if "rating" not in sample.may_be:
        return
    values = sample.ratings
    top = next((top for top in (1, 5, 10) if max(values) <= top), 100)
    yield f"ends by {top}", 1
    yield "reaches its top", max(values) == top
    yield "mean of its top", min(max(fmean(values) / top, 0), 1)
    yield "is at its top", values.count(top) / len(values)
    yield "is zero", values.count(0) / len(values)
    yield "is negative", min(values) < 0
    yield "is an average", fmean(value % 0.5 > 0 for value in values)
    yield "counts the rows", len(values) > 2 and values == sorted(set(values))
    yield "counts stars", any(word.group == "rating" for word in words_of(sample.texts[0]))


def _of_variation(sample: Sample, others: Sequence[Sample]) -> Found:
    """What describes an item or a user repeats with it, and what describes a review does not."""
    yield "repeats", sample.repeats / len(sample.values)
    yield from _steps("repeats", sample.repeats, (0, 2, 9))
    yield from _steps("distinct", sample.distinct, (1, 2, 5, 12))
    twins = 0
    for other in others:
        if other is sample or not other.repeats or (count := sample.follows(other)) == 0:
            continue
        is_twin = count is not None and other.follows(sample) is not None
        twins += is_twin and other.distinct > 1
        if other.name.owner_tier < 2 and other.name.owner in roles(other.name):
            owner = other.name.owner if other.distinct > 1 else f"only {other.name.owner}"
            yield from _steps(f"stays with the {owner}", count or 0, (0, 2, 9))
            if is_twin or count is None:
                yield f"is twin to the {owner}" if is_twin else f"varies within the {owner}", 1
    yield from _steps("twins", twins, (0, 1, 3))


def _of_heading(sample: Sample, others: Sequence[Sample]) -> Found:
    name = sample.name
    yield f"owner {name.owner}", 1
    yield f"kind {name.kind}", 1
    yield from ((f"named {role}", 1) for role in roles(name))
    yield from _steps("unknown words", name.unknown, (0, 1, 2))
    yield from _steps("heading's words", len(name.words), (1, 2, 4))
    yield "is not understood", name.unknown == len(name.words)
    for word in name.words:
        yield f"word {word.text}", 1
        if word.group != "unknown":
            yield from ((f"class {word.group}", 1), (f"class {word.group} {word.tier}", 1))
    for other in others:  # Beside a `review_title`, a `title` is hardly the review's.
        kinds = {name.kind, other.name.kind}
        if other is not sample and name.kind and (len(kinds) == 1 or kinds == {"title", "name"}):
            yield f"beside one of owner {other.name.owner}", 1


def _of_table(samples: Sequence[Sample], rows: int) -> Found:
    """Where the other headings are understood, an unknown one is seldom an input."""
    yield "rows", min(math.log10(rows) / 2, 1)
    yield from _steps("columns", len(samples), (1, 3, 7, 15))
    yield "table is understood", fmean(one.name.unknown < len(one.name.words) for one in samples)
    for sample in samples:
        name = sample.name
        yield from ((f"table names {role}", 1) for role in sample.may_be.intersection(roles(name)))
        if (name.owner, name.kind) == ("review", "text"):
            yield "table marks the review's text", 1
        for word in name.words:  # "My Rating" and a publisher show whose `Author` it is.
            if word.group in ("own", "work", "code") or word.group == name.owner == "user":
                yield f"table has {word.group} {word.tier}", 1
