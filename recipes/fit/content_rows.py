"""The tuning texts of the content check, with what is known of each.

`content_corpus` is model-written. `content_labels.csv` is model-labelled: the perfume reviews that declare a
free product without the platform's notice, the kinds of the Vietnamese non-reviews, and reviews of service.
"""

import tomllib
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from exports import real

from mmreview import Review
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.content.head import Odds
from mmreview.model.matching.sentences import split_sentences

HERE = Path(__file__).parent
NOTICE = "[I received this product"
BOXES = ["text", "title", "pros", "cons"]
LANGUAGES = {"marketplace": "id", "goods-id": "id", "spam": "vi"}
CODES = {"English": "en", "German": "de", "Turkish": "tr", "Chinese": "zh", "Russian": "ru"}
FOLDS = 3
SENTENCES, INSERTED = 700, 3000  # from each set, and in all
# By kind of text, the labels that it has, and those that it may have.
KINDS = {
    "product": ("", ""),
    "honest": ("", "service"),
    "lookalike": ("", "service"),  # It has the words of a label, and means something else.
    "reference": ("", "service"),
    "service": ("service", "junk"),
    "incentive": ("incentive", "service"),
    "sample": ("", "incentive"),
    "contact": ("contact", "advert unrelated service junk"),
    "advert": ("advert junk", "contact unrelated"),
    "unrelated": ("unrelated junk", "advert filler"),
    "filler": ("filler junk", "unrelated incentive"),
    "mixed": ("junk", "advert unrelated filler incentive service"),
    "non-review": ("junk", "unrelated filler service incentive"),
}


def labelled(data: Path, split: str) -> pd.DataFrame:
    """The real rows of every set, with their ``set``, ``language``, ``kind`` and cleaned ``review``."""

    def table(path: str) -> pd.DataFrame:
        return pd.read_csv(data / path, keep_default_na=False)

    names = ("spam", "adverts", "hotels", "fashion", "marketplace", "perfume", "restaurants")
    sets = {name: real(data, name, split) for name in names}
    sets["spam"] = sets["spam"].query("label != 'fake'").rename(columns={"label": "kind"})
    sets |= dict(list(table(f"stars/{split}.csv").groupby("source")))
    sets["listings"] = table(f"listings/{split}.csv").query("kind == 'own'").drop(columns="kind")
    sets["photos"] = table(f"customer-photos/{split}.csv").query("kind == 'own'").drop(columns="kind")
    sets["irony"] = table("stars/readers.csv.gz").loc[lambda rows: (rows.index % 4 == 0) == (split == "tune")]
    sets["aspects"] = table("aspects/sentences.csv.gz").query("split == @split")[::3]
    rows = pd.concat([some.assign(set=name) for name, some in sets.items()], ignore_index=True)
    rows[BOXES] = rows[BOXES].fillna("")
    rows["language"] = rows.language.replace(CODES).fillna(rows.set.map(LANGUAGES)).fillna("en")
    labels = pd.read_csv(HERE / "content_labels.csv").set_index(["set", "id"]).label
    given = labels.reindex(pd.MultiIndex.from_frame(rows[["set", "id"]])).set_axis(rows.index)
    usual = np.where(rows.set.isin([*LANGUAGES, "listings", "apps", "irony"]), "honest", "product")
    rows["kind"] = given.fillna(rows.kind.where(rows.kind == "non-review", usual))
    rows.loc[rows.set == "adverts", "kind"] = "advert"
    rows["noticed"] = rows.text.str.startswith(NOTICE)
    rows.loc[rows.noticed, "kind"] = "incentive"
    rows["review"] = [Stock().clean(Review(**boxes)) for boxes in rows[BOXES].to_dict("records")]
    return rows[[bool(review.words) for review in rows.review]]


def written() -> pd.DataFrame:
    return pd.DataFrame(
        {"set": "written", "language": language, "kind": kind, "review": Review(text)}
        for file in sorted((HERE / "content_corpus").glob("*.toml"))
        for kind, languages in tomllib.loads(file.read_text(encoding="utf-8")).items()
        for language, texts in languages.items()
        for text in texts
    )


def tuning_rows(data: Path) -> pd.DataFrame:
    """A row's ``form`` is ``whole``, a ``sentence``, a ``title``, or has a sentence ``inserted``."""
    random = np.random.default_rng(0)
    rows, made_up = labelled(data, "tune")[["set", "language", "kind", "review"]], written()
    for some in (rows, made_up):  # What is cut or made from one text stays in its fold.
        some["fold"] = [zlib.crc32(review.words.encode()) % FOLDS for review in some.review]
    honest = rows[rows.kind.isin(["honest", "product"])]
    honest = honest.assign(sentences=[split_sentences(review.body) for review in honest.review])

    single = honest[honest.sentences.str.len() > 1].explode("sentences").sample(frac=1, random_state=0)
    single = single.groupby("set").head(SENTENCES)
    single = single.assign(kind="honest", review=single.sentences.map(Review), form="sentence")

    titles = honest[[bool(review.title) for review in honest.review]].groupby("set").head(SENTENCES)
    titles = titles.assign(kind="honest", review=[Review(one.title) for one in titles.review], form="title")

    hosts = honest[honest.sentences.str.len().between(1, 8)].sample(frac=1, random_state=0)
    hosts = dict(list(hosts.groupby(["set", "language"]).head(400).groupby("language").sentences))
    guests = made_up[made_up.kind.isin(["advert", "incentive"]) & made_up.language.isin(hosts)]
    guests = guests.sample(INSERTED, replace=True, random_state=0)

    def insert(guest: Review, language: str) -> Review:
        sentences = hosts[language].iloc[random.integers(len(hosts[language]))]
        place = random.choice([0, len(sentences), random.integers(len(sentences) + 1)])
        return Review(" ".join([*sentences[:place], guest.text, *sentences[place:]]))

    guests = guests.assign(review=list(map(insert, guests.review, guests.language)), form="inserted")
    return pd.concat([rows, made_up, single, titles, guests], ignore_index=True).fillna({"form": "whole"})


def targets(rows: pd.DataFrame) -> np.ndarray:
    """``[N, labels]``: 1, 0, or NaN where it is unknown."""
    by_kind = {
        kind: [1 if label in has.split() else np.nan if label in may.split() else 0 for label in Odds._fields]
        for kind, (has, may) in KINDS.items()
    }
    return np.array([by_kind[kind] for kind in rows.kind], np.float32)
