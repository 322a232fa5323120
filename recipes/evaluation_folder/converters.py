"""From each original's files to our table.

Rows are selected and ordered as for the published figures, because the labels in `recipes/fit` name rows by
their place. A change to a selection, a sort or a seed puts those labels on other rows.
"""

import io
import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from PIL import Image

Content = pd.DataFrame | bytes

PERFUMES = "P439406 P501198 P504996 P512449 P514862 P516659 P517211 P518531 P520182 P520382 P520824"
SPAM_LABELS = {0: "review", 1: "fake", 2: "brand only", 3: "non-review"}
SIDES = {"T-POS": "praise", "positive": "praise", "T-NEG": "complaint", "negative": "complaint"}
POSTER_SIZE = (200, 200)


def table(file: Path, **columns: str) -> pd.DataFrame:
    """Some columns of a CSV file, each under its keyword. An empty cell is no NaN."""
    return renamed(pd.read_csv(file, keep_default_na=False), **columns)


def renamed(rows: pd.DataFrame, **columns: str) -> pd.DataFrame:
    return pd.DataFrame({ours: rows[theirs] for ours, theirs in columns.items()})


def numbered(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.reset_index(drop=True).reset_index(names="id")


def fashion(file: Path) -> pd.DataFrame:
    """Three items in four."""
    columns = {"item": "Clothing ID", "item_category": "Class Name", "rating": "Rating"}
    rows = table(file, **columns, title="Title", text="Review Text")
    return numbered(rows[rows["item"] % 4 != 0])


def restaurants(*files: Path) -> pd.DataFrame:
    """The unedited reviews. ``against`` counts the crowd workers who took the other side from the author."""
    rows = []
    for review in (review for file in files for review in json.loads(file.read_bytes())):
        if review["is_original"]:
            rating, votes = (
                review["opentable_metadata"]["rating_overall"],
                review["review_label_distribution"],
            )
            against = sum(count for stars, count in votes.items() if (int(stars) - 3) * (rating - 3) < 0)
            rows.append({"rating": rating, "text": review["description"], "against": against})
    return numbered(pd.DataFrame(rows).drop_duplicates("text"))


def hotels(*files: Path) -> pd.DataFrame:
    """Shuffled, and dealt to the two splits in turn. A box that says only "None" or "N/A" is empty."""
    columns = {"language": "Language", "item_title": "Hotel Name", "rating": "Review_Score"}
    rows = renamed(
        pd.concat(map(pd.read_csv, files)), **columns, pros="Upside_Review", cons="Downside_Review"
    )
    rows = numbered(rows.dropna(subset=["pros", "cons"], how="all").sample(frac=1, random_state=0))
    return rows.assign(rating=rows.rating.astype(int), split=np.where(rows.id % 2, "test", "tune"))


def marketplace(*files: Path) -> pd.DataFrame:
    """Every second listing, shuffled."""
    rows = pd.concat(table(file, item_title="nama_produk", rating="rating", text="review") for file in files)
    rows = rows[rows.item_title.isin(sorted(set(rows.item_title))[::2])]
    return numbered(rows.sample(frac=1, random_state=0))


def perfume(file: Path) -> pd.DataFrame:
    """Eleven products, oldest review first. Authors are numbered, and each nameless one counts as new."""
    columns = {"user": "author", "item": "product_id", "item_title": "source_url", "time": "submission_time"}
    rows = table(file, **columns, rating="rating", title="title", text="review_text")
    rows = rows.drop_duplicates(["item", "time"]).sort_values("time", kind="stable")
    authors = pd.Series([name or (place,) for place, name in rows.user.items()])
    rows["user"] = [f"u{number}" for number in pd.factorize(authors)[0]]
    rows["item_title"] = rows.item_title.str.extract(r"/product/(.*?)-P\d", expand=False).str.replace(
        "-", " "
    )
    return numbered(rows[rows["item"].isin(PERFUMES.split())])


def spam(train: Path, dev: Path) -> pd.DataFrame:
    """The development rows are our test rows. The stars are the first column."""
    parts = {"tune": train, "test": dev}.items()
    rows = pd.concat(pd.read_csv(file, keep_default_na=False).assign(split=split) for split, file in parts)
    rows = renamed(rows, rating=rows.columns[0], text="Comment", label="SpamLabel", split="split")
    return numbered(rows.astype({"rating": int}).assign(label=[SPAM_LABELS[label] for label in rows.label]))


def adverts(file: Path) -> pd.DataFrame:
    texts = re.findall(r"^spam\t(.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
    return numbered(pd.DataFrame({"text": [text.strip() for text in texts]}).drop_duplicates())


def instruments(file: Path) -> pd.DataFrame:
    columns = {"user": "reviewerID", "item": "asin", "rating": "overall", "time": "unixReviewTime"}
    rows = pd.read_json(file, lines=True, dtype=False)
    rows = renamed(rows, **columns, title="summary", text="reviewText").astype({"rating": int})
    return rows.assign(user=[f"u{number:04}" for number in pd.factorize(rows.user)[0]])


def films(movies: Path, ratings: Path, posters: Path) -> dict[str, Content]:
    """The films that have a poster."""
    items = table(movies, item="movieId", item_title="title", item_category="genres")
    items = items[[(posters / f"{item}.jpg").is_file() for item in items["item"]]]
    items = items.assign(item_image=[f"photos/{item}.jpg" for item in items["item"]])
    files: dict[str, Content] = {"items.csv": items}
    for name in items.item_image:
        with Image.open(posters / Path(name).name) as poster:
            poster.thumbnail(POSTER_SIZE)
            poster.convert("RGB").save(reduced := io.BytesIO(), "JPEG", quality=90)
        files[name] = reduced.getvalue()
    rows = table(ratings, user="userId", item="movieId", rating="rating", time="timestamp")
    return files | {"ratings.csv.gz": rows[rows["item"].isin(items["item"])]}


def tagged_sentences(file: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """From lines of a token, its tag and its category. Neighbours that are tagged alike are one target."""
    for sentence in re.split(r"\n{2,}", file.read_text(encoding="utf-8").strip("\n")):
        tokens = [line.split("\t") for line in sentence.split("\n")]
        opinions = [
            [" ".join(token[0] for token in target), category.lower(), SIDES.get(tag, "neutral")]
            for (tag, category), target in groupby(tokens, key=lambda token: token[1:])
            if tag != "O"
        ]
        yield re.sub(r" ([,.!?;:])", r"\1", " ".join(token[0] for token in tokens)), opinions


def aspects(laptops: Path, *restaurants: Path) -> pd.DataFrame:
    """The test rows are the restaurants' development sentences and the last fifth of the laptops'."""
    rows = []
    for file in restaurants:
        _, language, part = file.stem.split("-")
        split = "tune" if part == "train" else "test"
        rows += [(language, *sentence, split, "restaurants") for sentence in tagged_sentences(file)]
    sentences = ElementTree.parse(laptops).findall("sentence")
    for place, sentence in enumerate(sentences):
        terms = [term.attrib for term in sentence.iter("aspectTerm")]
        opinions = [[term["term"], "", SIDES.get(term["polarity"], "neutral")] for term in terms]
        split = "tune" if 5 * place < 4 * len(sentences) else "test"
        rows.append(("en", sentence.findtext("text"), opinions, split, "laptops"))
    rows = pd.DataFrame(rows, columns=["language", "text", "opinions", "split", "trade"])
    return numbered(rows.assign(opinions=[json.dumps(some, ensure_ascii=False) for some in rows.opinions]))


def patents(*files: Path) -> pd.DataFrame:
    """The grants of a single section. An abstract's first word is the type of the application."""
    columns = {
        "title": "publication_title_claims",
        "abstract": "application_type_abstract",
        "section": "label",
    }
    rows = pd.concat(table(file, **columns).assign(split=file.stem) for file in files)
    rows["title"] = rows.title.str.split().str.join(" ")
    rows["abstract"] = rows.abstract.str.split().str[1:].str.join(" ")
    return rows[rows.section.str.len() == 1]
