"""An audit reads every review cheaply, and in full those that a check then doubts."""

import subprocess
import sys
from itertools import product

import pytest

import mmreview
from mmreview import Check, Finding, Wording
from mmreview.checks.catalog import CHECKS
from mmreview.checks.classifier import StarClassifier
from mmreview.checks.embedding import embed_words, estimate_words
from mmreview.checks.interface import Review
from mmreview.model.pinned import ENGLISH_MODEL

# Each is what a first pass makes of it, and what a full reading does.
ROWS = [{"text": text} for text in ("0.1 0.1", "0.4 0.9", "0.9 0.2", "0.2 0.3")]


class Guessing(Check[float]):
    name = "guessing"
    wording = Wording(compares="two numbers", question="Is it high?")
    needs, reads, reading, uses = (("text",),), ("text",), float, ()
    in_full = []

    def read(self, reviews, models):
        if not models.fast:
            Guessing.in_full += [review.text for review in reviews]
        return [float(review.text.split()[not models.fast]) for review in reviews]

    def judge(self, readings):
        return (Finding(entry.row, conflict=entry.reading, reason="High.") for entry in readings.own())

    def doubts(self, readings, threshold):
        return (entry.row for entry in readings.own() if entry.reading > 0.7 * threshold)


@pytest.fixture
def audit(monkeypatch, store):
    """Gives the flagged rows, and those that were read in full."""
    monkeypatch.setitem(CHECKS, Guessing.name, Guessing())

    def audit(rows=ROWS, **options):
        Guessing.in_full = []
        found = mmreview.audit(rows, checks="guessing", store=store, batch_size=1, **options)
        return [row["text"] for row in found if row["flags"]], Guessing.in_full

    return audit


def test_a_flag_rests_on_a_full_reading_which_is_made_once(audit):
    assert audit() == (["0.4 0.9"], ["0.4 0.9", "0.9 0.2"])
    assert audit() == (["0.4 0.9"], [])
    assert audit([*ROWS, {"text": "0.8 0.8"}]) == (["0.4 0.9", "0.8 0.8"], ["0.8 0.8"])


def test_an_exact_audit_reads_every_review_in_full(audit):
    audit()
    assert audit(fast=False) == (["0.4 0.9"], [row["text"] for row in ROWS])


def test_a_lowered_threshold_doubts_what_was_cleared(audit):
    audit()
    assert audit(thresholds={"guessing": 0.25}) == (["0.4 0.9", "0.2 0.3"], ["0.2 0.3"])


def test_an_audit_that_stops_in_its_second_reading_resumes_it(audit, monkeypatch):
    def stopping(check, reviews, models, read=Guessing.read):
        if not models.fast and Guessing.in_full:
            raise KeyboardInterrupt
        return read(check, reviews, models)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Guessing, "read", stopping)
        audit()
    assert audit() == (["0.4 0.9"], ["0.9 0.2"])


@pytest.mark.models
def test_the_default_gives_the_flags_of_an_exact_audit_with_their_reasons(examples):
    models = mmreview.Models()
    staged, exact = (
        [row for row in mmreview.audit(examples / "export.csv", models=one) if row["flags"]]
        for one in (models, models.exactly())
    )
    assert {flag for row in exact for flag in row["flags"].split(",")} == CHECKS.keys()
    assert [(row["flags"], row["reason"]) for row in staged] == [
        (row["flags"], row["reason"]) for row in exact
    ]


@pytest.mark.models
def test_plain_english_takes_one_pass_of_one_encoder(monkeypatch):
    said = {
        5: "I love this {}, and it is {}. Perfect!",
        1: "This {} is awful, though it is {}. I returned it.",
    }
    things = ["dress", "skirt", "shirt", "blouse", "jacket", "coat", "sweater", "top"]
    colours = ["red", "blue", "green", "black", "white", "grey", "brown", "pink"]
    rows = [
        {"text": text.format(thing, colour), "rating": rating, "item": thing, "item_title": thing}
        for (rating, text), thing, colour in product(said.items(), things, colours)
    ]
    texts = {row["text"] for row in rows}
    asked, encode = set(), mmreview.Models.texts

    def spy(models, some, encoder=None, *, skim=False):
        asked.update((encoder, skim and models.fast) for one in some if one in texts)
        return encode(models, some, encoder, skim=skim)

    monkeypatch.setattr(mmreview.Models, "texts", spy)
    monkeypatch.setattr(StarClassifier, "__init__", lambda *_: pytest.fail("the classifier was loaded"))
    assert {row["status"] for row in mmreview.audit(rows, scale=(1, 5))} == {"consistent"}
    assert asked == {(ENGLISH_MODEL, True)}


@pytest.mark.models
def test_the_estimate_is_near_the_shared_embedding_in_any_language():
    texts = [
        "The zip broke after a week.",
        "Lovely staff and a quiet room.",
        "Der Akku hält lange.",
        "Nice 加我微信",
    ]
    reviews, models = list(map(Review, texts)), mmreview.Models()
    estimates, full = estimate_words(reviews, models), embed_words(reviews, models)
    cosines = [one @ other for one, other in zip(estimates, full, strict=True)]
    assert min(cosines[:2]) > 0.7 > estimates[0] @ full[1] and min(cosines[2:]) > 0.98


@pytest.mark.models
def test_a_second_audit_of_an_unchanged_export_loads_no_model(examples, tmp_path):
    output = tmp_path / "flags.csv"
    mmreview.audit(examples / "export.csv", output)
    first = output.read_bytes()
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "mmreview",
        "audit",
        examples / "export.csv",
        "-o",
        output,
    ]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "mmreview.checks" in imports and "torch.nn" not in imports and output.read_bytes() == first
