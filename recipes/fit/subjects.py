"""Texts, listings' titles and photos whose thing is known, from the tuning rows of several sets."""

import json
import random
import tomllib
from pathlib import Path

import pandas as pd
from exports import real
from PIL import Image

from mmreview.model.matching import catalogue

# What a set's own classes are in the catalogue.
GARMENTS = {
    "dress": ["Dresses", "dress"],
    "shirt": ["Blouses", "shirt", "t-shirt"],
    "shirt|sweater": ["Knits", "Fine gauge", "longsleeve"],
    "sweater": ["Sweaters"],
    "jacket": ["Jackets", "Outerwear", "outwear"],
    "trousers": ["Jeans", "Pants", "pants"],
    "skirt": ["Skirts", "skirt"],
    "shorts": ["Shorts", "shorts"],
    "swimsuit": ["Swim"],
    "pyjamas": ["Sleep"],
    "socks|trousers": ["Legwear"],
    "underwear": ["Intimates"],
    "hat": ["hat"],
    "shoes|boots|sandals": ["shoes"],
}
DISHES = {
    "": "trade:food",
    "bread": "bread|flatbread|toast",
    "cake": "cake|cheesecake|cupcake",
    "chicken": "chicken|fried chicken|chicken wings",
    "cookie": "cookie|brownie",
    "fish": "fish|salmon",
    "pancake": "pancake|waffle|crepe",
    "pasta": "pasta|lasagna|noodles",
    "pie": "pie|tart",
    "sauce": "sauce|salsa|dip",
    "soup": "soup|stew",
}
PLAIN_DISHES = ["burger", "cocktail", "ice cream", "pizza", "salad", "sandwich", "steak", "taco"]
PLAIN = [
    "Great {}.",
    "The {} was a disappointment.",
    "Not happy with the {} at all.",
    "Friendly people. We loved the {}!",
    "Far too expensive for what it is, but the {} was fine.",
    "Best {} in years, will order again.",
]
MEALS = [
    "We shared the {}, the {} and the {}.",
    "The {} was excellent. My husband's {} came cold.",
    "Ordered {} and {}.",
]
IN_PASSING = {
    "trade:any": (
        ["It works well with my {}.", "I bought this for my {}.", "Good. I keep it next to the {}."],
        ["phone", "guitar", "laptop", "car", "bike", "sofa", "camera", "dog"],
    ),
    "trade:food": (
        ["They were out of {} again.", "A friendly little {} place.", "We never got to try the {}."],
        ["pizza", "steak", "cake", "sushi", "fish"],
    ),
}
WHOLE_SETS = {
    "hotels": "trade:hotels",
    "perfume": "perfume",
    "marketplace": "trade:clothing|trade:shoes|trade:bags|trade:accessories",
    "restaurants": "trade:food",
}
_GARMENT = {name: things for things, names in GARMENTS.items() for name in names}
_COLUMNS = ["set", "item", "role", "kind", "things", "title", "text", "image"]


def close_up(path: Path, number: int = 0) -> Image.Image:
    """A fifth to a half of a photo's side, from near its middle."""
    rng = random.Random(f"{path.name} {number}")
    photo = Image.open(path).convert("RGB")
    side = min(photo.size) * rng.uniform(0.2, 0.5)
    x, y = (length * rng.uniform(0.3, 0.7) - side / 2 for length in photo.size)
    return photo.crop((round(x), round(y), round(x + side), round(y + side)))


def garments(data: Path, split: str, each: int) -> pd.DataFrame:
    """Real reviews of clothes: of each category, ``each`` that are content and as many that are not."""
    rows = real(data, "fashion", split).sample(frac=1, random_state=0)
    rows = rows.groupby([rows.item_category, rows.rating > 3]).head(each)
    return rows.assign(things=rows.item_category.map(_GARMENT).fillna("trade:clothing"))


def home_photos(data: Path) -> pd.DataFrame:
    """Photos of clothes, hats and shoes that people took at home."""
    rows = _read(data, "goods/items.csv").query("taken == 'home'")
    return rows.assign(
        image=[data / "goods" / name for name in rows.image], things=rows.category.map(_GARMENT)
    )


def subjects(data: Path) -> pd.DataFrame:
    """One a row, with the ``role`` ``words``, ``listing`` or ``photo``. Those of one ``item`` go together.

    It is about one of its ``things``. If its ``kind`` is ``vague``, nothing in it can say which.
    """
    labels = pd.read_csv(Path(__file__).with_name("things.csv"), dtype=str).set_index(["set", "key"]).things
    sets = {
        "customer-photos": _customer_photos(data, labels["customer-photos"]),
        "dishes": _dishes(data),
        "goods": _goods(data, labels["goods"]),
        "listings": _listings(data, labels["listings"]),
        "fashion": _fashion(data),
        "plain": _plain(),
        "sentiment": _tweets(data),
        "written": _written(),
    }
    for name, things in WHOLE_SETS.items():
        rows = real(data, name, "tune").sample(150, random_state=0)
        rows = rows if "text" in rows else rows.assign(text=rows.pros + "\n" + rows.cons)
        sets[name] = [rows.assign(role="words", things=things)]
    rows = pd.concat([part.assign(set=name) for name, parts in sets.items() for part in parts])
    rows = rows.reindex(columns=_COLUMNS).dropna(subset="things").reset_index(drop=True)
    return rows.assign(item=rows["item"].astype(str), kind=rows.kind.fillna(""))


def _read(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / name, keep_default_na=False, dtype={"id": str})


def _texts(rows: pd.DataFrame, role: str) -> pd.DataFrame:
    return rows.drop(columns="image", errors="ignore").assign(role=role)


def _photos(rows: pd.DataFrame, close_ups: int = 0) -> pd.DataFrame:
    whole = rows.filter(["item", "things", "image"]).assign(role="photo", kind="whole")
    cropped = [
        whole.assign(
            kind="close-up", image=whole.image.map(lambda path, number=number: close_up(path, number))
        )
        for number in range(close_ups)
    ]
    return pd.concat([whole, *cropped])


def _customer_photos(data: Path, labels: pd.Series) -> list[pd.DataFrame]:
    """A ``stranger`` is a photo of another trade, shrunk to the size of the customers' own."""
    every = _read(data, "customer-photos/tune.csv")
    every = every.assign(item=every.id, things=every.id.map(labels), image=every.image.map(json.loads))
    rows, photos = every.query("kind == 'own'"), every.explode("image")
    photos = photos.assign(image=data / "customer-photos" / photos.image)
    own = photos.query("kind == 'own'")
    strangers = photos[(photos.kind == "foreign") & ~photos.image.isin(own.image)].assign(things="trade:any")
    named = rows[~rows.things.str.contains("[:|]")]  # the set has no listings, so a label stands for a title
    return [
        _texts(rows, "words"),
        _texts(named.assign(text=named.things), "listing"),
        _photos(own),
        _photos(strangers).assign(kind="stranger"),
    ]


def _dishes(data: Path) -> list[pd.DataFrame]:
    """An item is a photo, with the texts that it honestly goes with."""
    rows = _read(data, "dishes/tune.csv").query("mismatch == 0")
    things = rows.dish.fillna("").map(lambda dish: DISHES.get(dish, dish))
    rows = rows.assign(item=rows.image, image=data / "dishes" / rows.image, things=things)
    said = rows.assign(things=things.where(rows.kind != "vague", "trade:food"))
    shown = rows.assign(things=things.where(rows.kind != "venue", "trade:food")).query(
        "kind in ['title', 'venue']"
    )
    titles = rows.query("kind == 'title'")
    photos = shown.drop_duplicates("item")
    kinds = photos.kind.map({"title": "whole", "venue": "vague"})
    return [_texts(said, "words"), _texts(titles, "listing"), _photos(photos).assign(kind=kinds)]


def _goods(data: Path, labels: pd.Series) -> list[pd.DataFrame]:
    rows = _read(data, "goods/items.csv").query("taken == 'catalogue'").rename(columns={"title": "text"})
    rows = rows.assign(item=rows.image, things=rows.image.map(labels), image=data / "goods" / rows.image)
    return [_texts(rows, "listing"), _photos(rows, close_ups=1)]


def _listings(data: Path, labels: pd.Series) -> list[pd.DataFrame]:
    rows = _read(data, "listings/tune.csv").query("kind == 'own'")
    rows = rows.assign(things=rows["item"].astype(str).map(labels))
    items = rows.drop_duplicates("item").drop(columns="title")
    shown = items[items.item_image != ""]
    return [
        _texts(rows.groupby("item").head(4), "words"),
        _texts(items.assign(text=items.item_title), "listing"),
        _photos(shown.assign(image=data / "listings" / shown.item_image)),
    ]


def _fashion(data: Path) -> list[pd.DataFrame]:
    """No review has its own photo, so a kind of garment stands for the item."""
    said, shown = garments(data, "tune", 45), home_photos(data)
    titles = said.drop_duplicates("item_category").drop(columns="title")
    return [
        _texts(said.assign(item=said.things), "words"),
        _texts(titles.assign(item="", text=titles.item_category), "listing"),
        _photos(shown.assign(item=shown.things), close_ups=3),
    ]


def _plain() -> list[pd.DataFrame]:
    """Short reviews that just name a thing that has photos, several dishes, or something in passing.

    And titles that are a bare name.
    """
    classes = [things for things in (*DISHES.values(), *PLAIN_DISHES, *GARMENTS) if ":" not in things]
    rows = [
        {"things": things, "role": "words", "text": template.format(things.partition("|")[0])}
        for things in classes
        for template in PLAIN
    ]
    rows += [
        {"things": things, "role": "words", "kind": "vague", "text": template.format(name)}
        for things, (templates, names) in IN_PASSING.items()
        for template in templates
        for name in names
    ]
    rng, dishes = random.Random(0), [things for things in classes if things not in GARMENTS]
    for template in MEALS * 12:
        served = rng.sample(dishes, template.count("{}"))
        text = template.format(*(things.partition("|")[0] for things in served))
        rows += [{"things": things, "role": "words", "kind": "meal", "text": text} for things in served]
    names = [
        {"things": one.label, "role": "listing", "text": one.names[-1]} for one in catalogue.things()[::2]
    ]
    return [pd.DataFrame(rows + names)]


def _tweets(data: Path) -> list[pd.DataFrame]:
    """People, places and lettering, which mostly say nothing of what is sold."""
    rows = _read(data, "sentiment/train.csv").head(300)
    return [
        pd.DataFrame(
            {
                "image": data / "sentiment" / rows.image,
                "role": "photo",
                "things": "trade:any",
                "kind": "vague",
            }
        )
    ]


def _written() -> list[pd.DataFrame]:
    tables = tomllib.loads(Path(__file__).with_name("written_reviews.toml").read_text("utf-8"))
    roles = {"reviews": "words", "titles": "listing", "categories": "listing"}
    rows = pd.DataFrame(
        {"item": things, "things": things, "role": roles[key], "text": text, "key": key}
        for things, table in tables.items()
        for key, texts in table.items()
        for text in texts
    )
    vague = rows.things.str.startswith("trade:") & (rows.key != "categories")
    return [rows.assign(kind=vague.map({True: "vague", False: ""}))]
