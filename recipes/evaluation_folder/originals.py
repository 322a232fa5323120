"""Where each original is published, and which sets have none that could be converted."""

import re
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import converters
import pandas as pd
from converters import Content


class Original(NamedTuple):
    """``convert`` gets the ``files`` from ``ORIGINALS/<folder>``, and gives ``DATA/<target>``.

    It may give several files, by their paths from the target's folder. ``checksum`` is that of the target
    behind the published figures.
    """

    folder: str
    target: str
    files: Sequence[str]
    source: str
    convert: Callable[..., Content | dict[str, Content]]
    checksum: int


def checksum(content: Content) -> int:
    """Of a table, only what tells its rows apart: our copies have other phone numbers and addresses."""
    if isinstance(content, pd.DataFrame):
        rows = content.filter(["item", "rating", "against", "label", "section", "split"])
        if "rating" not in rows:
            words = content["text" if "text" in content else "title"]
            rows = rows.assign(start=[re.sub(r"\S+@\S+|[\W\d_]", "", text)[:3] for text in words])
        content = rows.to_csv(index=False, lineterminator="\n").encode()
    return zlib.crc32(content)


def benchmark(name: str, repository: str, checksum: int) -> Original:
    return Original(
        "features", f"features/{name}", [name], f"{GITHUB}/{repository}", Path.read_bytes, checksum
    )


GITHUB = "https://github.com"
ORIGINALS = (
    Original(
        "fashion",
        "real/fashion.csv.gz",
        ["Womens Clothing E-Commerce Reviews.csv"],
        'the Kaggle set "Women\'s E-Commerce Clothing Reviews"',
        converters.fashion,
        0x5D1A4ECC,
    ),
    Original(
        "restaurants",
        "real/restaurants.csv",
        ["train_inclusive.json", "dev.json", "test.json"],
        f"the zip file in {GITHUB}/CEBaBing/CEBaB",
        converters.restaurants,
        0x22055CE7,
    ),
    Original(
        "hotels",
        "real/hotels.csv.gz",
        [f"real_reviews/real_{name}.csv" for name in ("English", "German", "Turkish", "Chinese", "Russian")],
        f"data/ in {GITHUB}/MichiganNLP/multilingual_reviews_deception",
        converters.hotels,
        0xA9E91AF1,
    ),
    Original(
        "marketplace",
        "real/marketplace.csv.gz",
        ["clean_train_data.csv", "clean_test_data.csv"],
        f"{GITHUB}/juanitoarvn/E-commerce-Fashion-Product-Review-Dataset",
        converters.marketplace,
        0x056DDE07,
    ),
    Original(
        "perfume",
        "real/perfume.csv.gz",
        ["sephora_reviews.csv"],
        f"commit 3ea6984 of {GITHUB}/vrindapandey/LorealB",
        converters.perfume,
        0xEAEAAF16,
    ),
    Original(
        "spam",
        "real/spam.csv.gz",
        ["train.csv", "dev.csv"],
        f"version 1 of ViSpamReviews; {GITHUB}/sonlam1102/vispamdetection says how to ask for it",
        converters.spam,
        0x11F46DC4,
    ),
    Original(
        "adverts",
        "real/adverts.csv",
        ["SMSSpamCollection"],
        "the SMS Spam Collection in the UCI Machine Learning Repository",
        converters.adverts,
        0x7D66AAE4,
    ),
    Original(
        "instruments",
        "instruments/reviews.csv.gz",
        ["reviews_Musical_Instruments_5.json.gz"],
        "the 5-core files at https://cseweb.ucsd.edu/~jmcauley/datasets/amazon/links.html",
        converters.instruments,
        0x83490248,
    ),
    Original(
        "films",
        "films/ratings.csv.gz",
        ["movies.csv", "ratings.csv", "posters"],
        "ml-latest-small at https://grouplens.org/datasets/, which has no posters: add posters/<movieId>.jpg",
        converters.films,
        0xDB46EDFE,
    ),
    Original(
        "aspects",
        "aspects/sentences.csv.gz",
        [
            "Laptop_Train_v2.xml",
            *(f"gold-{code}-{part}.txt" for part in ("train", "dev") for code in ("en", "es", "ru")),
        ],
        f"https://alt.qcri.org/semeval2014/task4/ (laptops) and data/rest in {GITHUB}/IsakZhang/XABSA",
        converters.aspects,
        0xED1A778B,
    ),
    Original(
        "patents",
        "patents/patents.csv",
        ["train.csv", "val.csv", "test.csv"],
        f"data/ in {GITHUB}/SoheilaSamiee/BERT-multilabel-patent-classification",
        converters.patents,
        0x7486599C,
    ),
    benchmark("handwritten.mat", "jiajunsi/RCML", 0x810F29E8),
    benchmark("scene15_mtv.mat", "jiajunsi/RCML", 0xEE9C665D),
    benchmark("PIE_face_10.mat", "jiajunsi/RCML", 0x8318D43F),
    benchmark("cub_googlenet_doc2vec_c10.mat", "zhangyuanyang21/2025-AAAI-DCG", 0x7E1944E7),
)

NOT_REBUILT = {
    "stars": "ratings were mirrored in a draw that was not recorded, and the sarcasm corpus has no converter",
    "listings": "reviews were moved between listings in a draw that was not recorded",
    "customer-photos": "photos were exchanged between reviews in a draw that was not recorded",
    "dishes": "its pairs are constructed, and its reviews model-labelled",
    "goods": "its photos were sampled in a draw that was not recorded",
    "sentiment": "its tweets were divided in a draw that was not recorded",
}
