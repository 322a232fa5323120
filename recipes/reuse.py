"""How many edited copies of a photo or a text the ``reuse`` check finds, beside pHash and exact matching.

    python recipes/reuse.py DATA [--split tune]

DATA holds ``goods/``, ``customer-photos/``, ``dishes/``, ``films/`` and ``instruments/``. Each photo is one
account's review. A third of them are posted again by another account, after one edit or three. A copy is
found if both of its rows are flagged or, when it comes after its original is stored, if it alone is. The
check was tuned on the ``tune`` split, which shares no file with ``test``.
"""

import argparse
import io
import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from reporting import percent, write_results

import mmreview

PHASH_BITS = 8  # the widest distance that flags at most 1% of other photos on the tuning split
STRANGERS = ("dishes", "films")  # whose photos fill the store
TEXTS = 3000
LONG_TEXT = 25  # words


def recompressed(photo: Image.Image, quality: int) -> Image.Image:
    photo.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def cropped(photo: Image.Image, chance: random.Random) -> Image.Image:
    return ImageOps.crop(photo, tuple(round(side * chance.uniform(0, 0.1)) for side in photo.size * 2))


def framed(photo: Image.Image, chance: random.Random) -> Image.Image:
    width = round(min(photo.size) * chance.uniform(0.03, 0.15))
    return ImageOps.expand(photo, width, chance.choice(["white", "black", "crimson"]))


EDITS = {
    "cropped": cropped,
    "mirrored": lambda photo, chance: ImageOps.mirror(photo),
    "brightened": lambda photo, chance: ImageEnhance.Brightness(photo).enhance(chance.uniform(1.15, 1.45)),
    "framed": framed,
    "resized": lambda photo, chance: ImageOps.scale(photo, chance.uniform(0.5, 0.8)),
    "recompressed": lambda photo, chance: recompressed(photo, chance.randint(20, 50)),
}


def original_photos(data: Path, split: str) -> list[Path]:
    """Without the photos that the data itself repeats, as those are true copies."""
    goods = [data / "goods" / row["image"] for row in mmreview.read_table(data / "goods" / "items.csv")]
    reviews = mmreview.read_table(data / "customer-photos" / f"{split}.csv")
    own = [name for row in reviews if row["kind"] == "own" for name in json.loads(row["image"])]
    paths = goods[split == "test" :: 2] + [data / "customer-photos" / name for name in own]
    return list({str(imagehash.phash(Image.open(path), 16)): path for path in paths}.values())


def photo_rows(originals: Sequence[Path], folder: Path) -> list[dict]:
    chance, kinds = random.Random(0), [*EDITS, "three edits"]
    rows = [{"image": str(path), "edit": None, "source": None} for path in originals]
    for number, source in enumerate(chance.sample(range(len(originals)), len(originals) // 3)):
        kind, photo = kinds[number % len(kinds)], Image.open(originals[source]).convert("RGB")
        chosen = [kind] if kind in EDITS else chance.sample(list(EDITS), 3)
        for name in filter(chosen.__contains__, EDITS):
            photo = EDITS[name](photo, chance)
        photo.save(path := folder / f"{number}.jpg", quality=85)
        rows.append({"image": str(path), "edit": kind, "source": source})
    return rows


def text_rows(data: Path, split: str) -> list[dict]:
    chance = random.Random(0)
    reviews = mmreview.read_table(next((data / "instruments").glob("reviews.*")))
    authors = {row["text"]: row["user"] for row in reviews}
    texts = list(authors)[split == "test" :: 2][:TEXTS]
    rows = [{"text": text, "user": authors[text], "edit": None, "source": None} for text in texts]
    long = [number for number, text in enumerate(texts) if len(text.split()) >= LONG_TEXT]
    for number, source in enumerate(chance.sample(long, TEXTS // 10)):
        words, share = texts[source].split(), (0, 5, 10)[number % 3]
        for place in chance.sample(range(len(words)), len(words) * share // 100):
            words[place] = chance.choice(texts[chance.choice(long)].split())
        rows.append({"text": " ".join(words), "edit": f"{share}% of words changed", "source": source})
    return rows


def posts(rows: list[dict], column: str) -> list[dict]:
    return [{"user": row.get("user", f"account {n}"), column: row[column]} for n, row in enumerate(rows)]


def audit(reviews: list[dict], **options: object) -> mmreview.Audit:
    """The photos lie in the data's folder and in a temporary one."""
    return mmreview.audit(mmreview.read_table(reviews, image_folder=Path.cwd().anchor), **options)


def audited(rows: list[dict], column: str) -> list[bool]:
    return [row["status"] == "conflictive" for row in audit(posts(rows, column), checks=["reuse"])]


def remembered(rows: list[dict], column: str, strangers: list[dict]) -> list[bool]:
    """The originals are stored among ``strangers``, and then the copies come with half of the rest.

    A copy is found if it is flagged and its original is not, which is turned round for `rates`.
    """
    sources, reviews = {row["source"] for row in rows}, posts(rows, column)
    late = [bool(row["edit"]) or (n not in sources and n % 2 == 0) for n, row in enumerate(rows)]
    with tempfile.TemporaryDirectory() as folder:
        options = {"checks": ["reuse"], "store": Path(folder, "shop.db")}
        audit([*strangers, *(one for one, later in zip(reviews, late, strict=True) if not later)], **options)
        weeks = [
            iter(audit([one for one, later in zip(reviews, late, strict=True) if later == week], **options))
            for week in (True, False)
        ]
    return [
        (next(weeks[not later])["status"] == "conflictive") != (n in sources) for n, later in enumerate(late)
    ]


def by_phash(rows: list[dict]) -> list[bool]:
    """Each photo's nearest other hash, of the photo or of its mirror image."""
    photos = [Image.open(row["image"]).convert("L") for row in rows]
    plain, mirrored = (
        np.array([imagehash.phash(turn(photo)).hash.ravel() for photo in photos])
        for turn in (Image.Image.copy, ImageOps.mirror)
    )
    distances = np.minimum(*((hashes[:, None] != plain).sum(-1) for hashes in (plain, mirrored)))
    np.fill_diagonal(distances, 64)
    return (distances.min(1) <= PHASH_BITS).tolist()


def by_equality(rows: list[dict]) -> list[bool]:
    texts = [" ".join(row["text"].split()) for row in rows]
    return [texts.count(text) > 1 for text in texts]


def rates(rows: list[dict], flagged: list[bool]) -> dict[str, tuple[float, int]]:
    outcomes: dict[str, list[bool]] = {}
    for row, flag in zip(rows, flagged, strict=True):
        for name in ("all copies found", row["edit"]) if row["edit"] else ():
            outcomes.setdefault(name, []).append(flag and flagged[row["source"]])
    sources = {row["source"] for row in rows}
    others = [number for number, row in enumerate(rows) if not row["edit"] and number not in sources]
    outcomes["others flagged"] = [flagged[number] for number in others]
    return {name: (float(np.mean(values)), len(values)) for name, values in outcomes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("-o", "--output", type=Path, default=Path("results/reuse"))
    arguments = parser.parse_args()
    arguments.data = arguments.data.resolve()

    texts = text_rows(arguments.data, arguments.split)
    with tempfile.TemporaryDirectory() as folder:
        photos = photo_rows(original_photos(arguments.data, arguments.split), Path(folder))
        others = [path for name in STRANGERS for path in sorted((arguments.data / name).rglob("*.jpg"))]
        strangers = [{"user": f"stranger {n}", "image": str(path)} for n, path in enumerate(others)]
        flags = {
            "photos": (
                photos,
                audited(photos, "image"),
                remembered(photos, "image", strangers),
                by_phash(photos),
            ),
            "texts": (texts, audited(texts, "text"), remembered(texts, "text", []), by_equality(texts)),
        }
    reports = {kind: [rates(rows, one) for one in each] for kind, (rows, *each) in flags.items()}
    lines = [
        [kind, name, str(count), percent(share), percent(later[name][0]), percent(baseline[name][0])]
        for kind, (ours, later, baseline) in reports.items()
        for name, (share, count) in ours.items()
    ]
    write_results(
        arguments.output, reports, ["", "", "Rows", "reuse (%)", "From a store (%)", "Baseline (%)"], lines
    )


if __name__ == "__main__":
    main()
