"""Sentences whose opinions are marked: by people in `aspects/`, and by a model in `opinion_corpus/`.

`labels.csv` there marks sentences of the evaluation sets by their place, and holds none of their words. The
text files are model-written. In both, an opinion is a kind (`t` for a target, `w` for words that name none),
a side (`+`, `-` or `0`) and a subject.
"""

import json
import re
import tomllib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from exports import real

from mmreview.checks.interface import WORDS, Review
from mmreview.model.matching.sentences import clean_text
from mmreview.summarize.sentences import boxed_sentences
from mmreview.summarize.tagger import COMPLAINT, ITSELF, NEUTRAL, OVERALL, PRAISE

CORPUS = Path(__file__).parent / "opinion_corpus"
SUBJECTS = [[OVERALL], [ITSELF]] + [
    names.split(", ") for names in tomllib.loads((CORPUS / "subjects.toml").read_text(encoding="utf-8"))
]
_PARTS = tuple(names[0] for names in SUBJECTS[1:])
# The subjects that each of SemEval's categories may be. Laptops have none, and are never their own target.
_CATEGORIES = {
    "": _PARTS,
    "food#quality": ("food",),
    "food#style_options": ("food", "portions", "menu"),
    "drinks#quality": ("drinks",),
    "drinks#style_options": ("drinks",),
    "service#general": ("service",),
    "ambience#general": ("atmosphere", "noise", "view", "cleanliness"),
    "location#general": ("location", "view"),
    "restaurant#general": (OVERALL,),
    "restaurant#miscellaneous": (OVERALL, *_PARTS),
    **dict.fromkeys(("food#prices", "drinks#prices", "restaurant#prices"), ("price", "food", "drinks")),
}
_SIDES = {
    "+": PRAISE,
    "-": COMPLAINT,
    "0": NEUTRAL,
    "praise": PRAISE,
    "complaint": COMPLAINT,
    "neutral": NEUTRAL,
}
_IN_PLACE = re.compile(r"\[([^\[\]]*)=([tiw])([-+0])([^\[\]]*)\]")
_BY_PLACE = re.compile(r"(\d+)-(\d+)=([tw])([-+0])([^;]*)")


class Labelled(NamedTuple):
    """An opinion, and the subjects that it may have."""

    start: int
    end: int
    named: bool
    side: int
    subjects: tuple[str, ...]


@dataclass(frozen=True)
class Sentence:
    """People marked only the opinions that name a target. ``stars`` are from -1 to 1, and 0 if unknown."""

    text: str
    opinions: tuple[Labelled, ...]
    language: str
    trade: str
    by_people: bool = False
    box: str = "text"
    stars: float = 0.0
    listing: str = ""


def by_people(data: Path, split: str) -> Iterator[Sentence]:
    """A target that is not found in its sentence has an empty span."""
    rows = pd.read_csv(data / "aspects" / "sentences.csv.gz", keep_default_na=False)
    for row in rows[rows.split == split].itertuples():
        opinions = []
        for target, category, side in json.loads(row.opinions):
            word = re.search(rf"(?<!\w){re.escape(target)}(?!\w)", row.text)
            found = word or re.search(re.escape(target), row.text)
            span = found.span() if found else (0, 0)
            opinions.append(Labelled(*span, True, _SIDES[side], _CATEGORIES[category]))
        yield Sentence(row.text, tuple(opinions), row.language, row.trade, by_people=True)


def by_model(data: Path) -> Iterator[Sentence]:
    for name, labels in pd.read_csv(CORPUS / "labels.csv", keep_default_na=False).groupby("set"):
        rows = _rows(data, name).set_index("id")
        for label in labels.itertuples():
            row = rows.loc[label.id]
            review = Review(**{box: clean_text(row[box]) for box in WORDS if box in row})
            box, text = {key_of(one): (box, one) for box, one in boxed_sentences(review)}[label.sentence]
            opinions = [
                Labelled(int(start), int(end), kind == "t", _SIDES[side], (subject,))
                for start, end, kind, side, subject in _BY_PLACE.findall(label.opinions)
            ]
            stars = 2 * float(row.rating - 1) / (9 if name == "hotels" else 4) - 1 if "rating" in row else 0.0
            listing = row.get("item_title", row.get("item_category", ""))
            yield Sentence(text, tuple(opinions), label.language, name, False, box, stars, listing)


def written() -> Iterator[Sentence]:
    for file in sorted(CORPUS.glob("*.txt")):
        trade = ""
        for line in filter(None, map(str.strip, file.read_text(encoding="utf-8").splitlines())):
            if line.startswith("#"):
                trade = line.strip("# ")
                continue
            opinions = []
            while found := _IN_PLACE.search(line):
                words, kind, side, subject = found.groups()
                end = found.start() + len(words)
                opinions.append(Labelled(found.start(), end, kind != "w", _SIDES[side], (subject,)))
                line = line[: found.start()] + words + line[found.end() :]
            yield Sentence(line, tuple(opinions), file.stem, trade, listing=trade)


def key_of(sentence: str) -> int:
    return zlib.crc32(sentence.encode())


def _rows(data: Path, name: str) -> pd.DataFrame:
    files = {
        "listings": "listings/tune.csv",
        "apps": "stars/tune.csv",
        "goods-id": "stars/tune.csv",
        "readers": "stars/readers.csv.gz",
        "instruments": "instruments/reviews.csv.gz",
    }
    rows = (
        pd.read_csv(data / files[name], keep_default_na=False) if name in files else real(data, name, "tune")
    )
    return rows if "id" in rows else rows.reset_index(names="id")
