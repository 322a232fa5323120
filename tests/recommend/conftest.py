import numpy as np
import pytest

import mmreview

SHELVES, ITEMS_A_SHELF, DIM = 4, 10, 16


class Shop:
    """Made-up reviews with ready features. Each user shops on one shelf: user u7 on shelf 7 % 4."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        shelves = self.random.normal(size=(SHELVES, 1, DIM))
        self.topics = shelves + self.random.normal(size=(SHELVES, ITEMS_A_SHELF, DIM))
        self.topics[..., 0] = 0
        self.rows = []
        for user in range(120):
            for place in self.random.choice(ITEMS_A_SHELF, 5, replace=False):
                rating = int(self.random.choice([1, 2, 3, 4, 5], p=[0.08, 0.07, 0.05, 0.3, 0.5]))
                text = self.text(user % SHELVES, place, rating)
                self.rows.append(
                    {"user": f"u{user}", "item": f"{user % SHELVES}-{place}", "rating": rating, "text": text}
                )

    def text(self, shelf, place, stars):
        vector = self.topics[shelf, place] + self.random.normal(scale=0.5, size=DIM)
        vector[0] += 2 * np.sign(stars - 3)
        return vector.tolist()

    def fit(self, *more, rows=None, **options):
        return mmreview.fit_recommender([*(rows or self.rows), *more], text_encoder="features", **options)


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop") / "fitted"
    Shop().fit(output=folder)
    return folder
