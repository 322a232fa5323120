"""What every check must do. A new check adds its line to EXPECTED."""

import dataclasses

import numpy as np
import pytest

from mmreview.checks.catalog import CHECKS
from mmreview.checks.interface import Finding, Review
from mmreview.checks.models import Models
from mmreview.checks.profile import Adjustment
from mmreview.checks.readings import Posting, Readings, from_json, to_json
from mmreview.checks.results import combine, recentred
from tests.checks.running import check_reviews

# Each check, with the fewest columns that it runs on.
EXPECTED = {
    "photo": {"image", "text"},
    "stars": {"rating", "text"},
    "listing": {"item", "text"},
    "reuse": {"text"},
    "content": {"text"},
}
LONG = "We ordered the large pizza on a wet Friday evening, and it came hot within twenty minutes of calling."
every_check = pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)


@pytest.fixture(scope="module")
def models(tiny_pipeline, tiny_bert, tiny_stars):
    return Models(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars, cache=False)


@pytest.fixture(scope="module")
def reviews(examples):
    pizza, cake = (str(examples / f"{name}.png") for name in ("pizza", "cake"))
    listing = {"item": "i1", "item_title": "Pizza", "item_image": (pizza,), "item_category": "Food"}
    return [
        Review(LONG, "Quick", (cake, pizza), 5, "ana", time=1.0, **listing),
        Review(LONG, None, (cake,), "1", "bo", time=2.0, **listing),
        Review("Kalt und fad \ud83d", rating="2/5", user="cy", item="i2", item_title="Cake"),
        Review(image=(cake,)),
        Review("x" * 200_000, image=(b"no photo",), rating="many", item="i2", item_image=(b"nor this",)),
        Review(),
    ]


def test_every_check_is_under_contract():
    assert CHECKS.keys() == EXPECTED.keys()


@every_check
def test_a_check_runs_on_its_columns_and_on_no_fewer(check):
    columns = EXPECTED[check.name]
    assert not check.lacks(columns) and all(check.lacks(columns - {column}) for column in columns)
    assert set(check.reads) <= {field.name for field in dataclasses.fields(Review)}


@every_check
def test_every_review_gets_an_opinion_however_broken_it_is(check, reviews, models):
    results = check_reviews(reviews, [check], models)
    assert [result.row for result in results] == [1, 2, 3, 4, 5, 6]
    for result in results:
        opinion = result.checks[check.name].finding
        assert min(opinion.agree, opinion.conflict) >= 0 and opinion.agree + opinion.conflict <= 1 + 1e-6
        assert bool(result.reason) == bool(result.flags) == (result.conflict > 0.5)
    assert results[4].error and not results[0].error
    assert (results[5].status, results[5].conflict) == ("unverified", 0)


@every_check
def test_a_check_takes_one_review_or_none(check, reviews, models):
    assert check_reviews([], [check], models) == []
    assert check_reviews(reviews[:1], [check], models) == check_reviews(reviews[:1], [check], models)


@every_check
def test_a_review_without_photos_loads_no_photo_model(check, reviews, models):
    broken = dataclasses.replace(models, model="/no/such/model")
    assert check_reviews(reviews[2:3], [check], broken)[0].error is None


def test_a_photo_is_encoded_once_for_all_who_ask_even_without_a_cache(tiny_pipeline, reviews):
    models, calls = Models(tiny_pipeline, cache=False), []
    hook = tiny_pipeline.model.encoders[1].register_forward_hook(lambda *call: calls.append(len(call[2])))
    check_reviews(reviews[:2], [CHECKS["photo"]], models)
    features = models.photos([*reviews[0].image, b"no photo"])
    hook.remove()
    assert sum(calls) == 2 and features[0].shape == (16,) and "can't be read" in str(features[2])


@dataclasses.dataclass
class Sample:
    vector: np.ndarray | None
    words: str
    number: float


def test_readings_come_back_as_they_were_in_any_order():
    sample = Sample(np.float16([[1, 2], [3, 4]]), "half \ud83d", np.float32(0.5))
    back = from_json(to_json(sample), Sample)
    assert (back.vector.tolist(), back.vector.dtype, back.words) == (
        [[1, 2], [3, 4]],
        np.float16,
        sample.words,
    )
    postings = [Posting(None, *one) for one in [("b", 9), ("a", 1), ("b", 2), (None, 0), ("unread", 0)]]
    readings = Readings(Sample, postings, [1, 2, 3, 4], lambda rows: [to_json(sample)] * len(rows))
    assert [entry.row for entry in readings] == [1, 2, 3, 4] and len(readings.sample(3)) == 3
    assert list(readings.items()) == [("a", 1), ("b", 2)]
    assert [entry.row for entry in readings.of_item("b")] == [3, 1]


def test_a_moved_threshold_keeps_flags_above_one_half():
    findings = {"a": [Finding(1, 0.2, 0.7, "A.", errors=("bad cell",))], "b": [Finding(1, 0.6, 0.3, "B.")]}
    assert combine(1, findings, {}).flags == ["a"]
    moved = combine(1, findings, {"a": Adjustment(0.8), "b": Adjustment(0.2)})
    assert (moved.flags, moved.reason, moved.checks["a"].status) == (["b"], "B.", "error")
    assert [recentred(value, 0.8) for value in (0, 0.8, 1)] == pytest.approx([0, 0.5, 1])


def test_a_fault_that_several_checks_meet_is_named_once(reviews, models):
    error = check_reviews(reviews[4:5], list(CHECKS.values()), models)[0].error
    assert error.count("image 1: ") - error.count("item_image 1: ") == 1
