"""The signs by which a column is known: what it holds, how it varies with the others, and its heading.

Each sign is a name with a number of about 0 to 1. After a change, run ``recipes/refit.py --only columns``.
"""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from mmreview.data.columns.headings import roles
from mmreview.data.columns.samples import Sample
from mmreview.data.columns.shapes import WORDING, rating_of, shape_of, word_count
from mmreview.data.columns.words import words_of

Signs = dict[str, float]
Found = Iterator[tuple[str, float]]

_COLUMNS_COMPARED = 100
_MARKS = {
    name: regex.compile(pattern)
    for name, pattern in {
        "ends a sentence": r"[.!?。！？…]\W*$",
        "has a comma": r"[,，、]",
        "has digits": r"\d",
        "starts with a digit": r"^\d",
        "has no letter case": r"^[^\p{Lu}\p{Ll}]*$",
        "starts in lower case": r"^\p{Ll}",
        "is in capitals": r"^[^\p{Ll}]*\p{Lu}[^\p{Ll}]*$",
        "is in title case": r"^\p{Lu}\S*( [^\p{Ll}\s]\S*)+$",
        "is hyphenated": r"^\w+(-\w+)+$",
    }.items()
}
_ADDRESS = regex.compile(r"(?:\w+:)?(?://[^/]*)?(.*/)?")


def read_signs(samples: Sequence[Sample], rows: int) -> list[Signs]:
    """Those of each of a table's columns. None is empty, and ``rows`` is the number that were sampled."""
    compared = samples[:_COLUMNS_COMPARED]
    table = dict(_of_table(compared, rows))
    lengths = {sample: _length(sample) for sample in samples}
    longest = max((lengths[one] for one in samples if 2 * one.repeats <= len(one.values)), default=0)
    return [
        {
            **table,
            **dict(_of_content(sample, rows)),
            **dict(_of_ratings(sample)),
            **dict(_of_variation(sample, compared)),
            **dict(_of_heading(sample, compared)),
            **dict(_steps("words", lengths[sample], (0.5, 1.2, 2, 3, 5, 8, 16))),
            "share of the longest": min(lengths[sample] / longest, 1) if longest else 0,
            "is the longest": lengths[sample] == longest > 0,
        }
        for sample in samples
    ]


def _steps(name: str, value: float, steps: Sequence[float]) -> Found:
    return ((f"{name} over {step}", 1) for step in steps if value > step)


def _length(sample: Sample) -> float:
    counts = [word_count(text) for text in sample.texts if shape_of(text) in WORDING]
    return sum(counts) / len(sample.some)


def _of_content(sample: Sample, rows: int) -> Found:
    texts, size = sample.texts, len(sample.some)
    yield from ((f"holds {shape}", count / size) for shape, count in sample.shapes.items())
    yield from ((f"may be {role}", 1) for role in sample.may_be & {"text", "rating", "time", "image"})
    yield from _steps("filled", len(sample.values) / rows, (0.25, 0.5, 0.8, 0.99))
    yield "counts stars", sum(_names_stars(text) for text in texts) / size
    yield "lists photos", sum(len(value.photos) > 1 for value in sample.some) > 0
    if texts:
        sizes = [len(text) for text in texts]
        yield "varies in length", min(statistics.pstdev(sizes) / statistics.fmean(sizes), 1)
        yield from _steps("characters", statistics.fmean(sizes), (2.5, 5, 9, 15))
    wording = [text for text in texts if shape_of(text) in WORDING]
    yield from (
        (name, sum(bool(mark.search(text)) for text in wording) / size) for name, mark in _MARKS.items()
    )
    if addresses := [text for text in texts if shape_of(text) in ("link", "photo", "path")][:3]:
        # The folders of `accounts/1/locations/7` say what it names, as a heading would.
        last = [
            [
                word
                for word in words_of(_ADDRESS.match(text)[1] or "")
                if word.group in ("review", "user", "item")
            ][-1:]
            for text in addresses
        ]
        yield from ((f"leads to {word.group}", 1) for word in last[0] if all(one == last[0] for one in last))


def _names_stars(text: str) -> bool:
    return (
        len(text) < 30
        and rating_of(text) is not None
        and any(word.group == "rating" for word in words_of(text))
    )


def _of_ratings(sample: Sample) -> Found:
    """People give high ratings most, counts start at 0, and nobody gives 4.3 stars."""
    if "rating" not in sample.may_be:
        return
    values = [rating.value for rating in map(rating_of, sample.texts) if rating]
    top = next((top for top in (1, 5, 10) if max(values) <= top), 100)
    yield f"ends by {top}", 1
    yield "reaches its top", max(values) == top
    yield "mean of its top", min(max(statistics.fmean(values) / top, 0), 1)
    yield "is at its top", values.count(top) / len(values)
    yield "is zero", values.count(0) / len(values)
    yield "is negative", min(values) < 0
    yield "is an average", sum(value % 0.5 > 0 for value in values) / len(values)
    yield "counts the rows", len(values) > 2 and values == sorted(set(values))


def _of_variation(sample: Sample, others: Sequence[Sample]) -> Found:
    """What describes an item or a user repeats with it, and what describes a review does not."""
    size, distinct = len(sample.values), len(sample.values) - sample.repeats
    yield "repeats", sample.repeats / size
    yield from _steps("repeats", sample.repeats, (0, 2, 9))
    yield from _steps("distinct", distinct, (1, 2, 5, 12))
    twins = 0
    for other in others:
        if other is sample or not other.repeats or (count := sample.follows(other)) == 0:
            continue
        is_constant = len(other.values) - other.repeats == 1
        is_twin = bool(count) and other.follows(sample) is not None
        twins += is_twin and not is_constant
        if other.name.has_plain_owner and other.name.owner in roles(other.name):
            owner = "only " * is_constant + str(other.name.owner)
            yield from (
                _steps(f"stays with the {owner}", count, (0, 2, 9))
                if count
                else [(f"varies within the {owner}", 1)]
            )
            yield from [(f"is twin to the {owner}", 1)] * is_twin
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
    names = [sample.name for sample in samples]
    yield "rows", min(math.log10(rows) / 2, 1)
    yield from _steps("columns", len(samples), (1, 3, 7, 15))
    yield "table is understood", sum(name.unknown < len(name.words) for name in names) / len(names)
    counts = Counter(role for sample in samples for role in sample.may_be.intersection(roles(sample.name)))
    yield from ((f"table names {role}", 1) for role in counts)
    for name in names:
        if name.owner == "review" and name.kind == "text":
            yield "table marks the review's text", 1
        if name.owner == "user":
            yield from ((f"table has user {word.tier}", 1) for word in name.words if word.group == "user")
        yield from (
            (f"table has {word.group} {word.tier}", 1) for word in name.words if word.group in ("own", "code")
        )
        yield from [("table has averages", 1)] * any(word[1:] == ("other", 2) for word in name.words)
