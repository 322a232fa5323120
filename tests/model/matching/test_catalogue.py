"""The catalogue, and the file that was fitted to it."""

import json
from collections import Counter

import pytest
from safetensors import safe_open

import mmreview
from mmreview.model.matching.catalogue import things, trades
from mmreview.model.matching.presets import PRESETS
from mmreview.model.matching.zero_shot import WEIGHTS


def test_no_label_repeats_and_every_relation_names_a_thing_or_a_trade():
    labels = Counter(thing.label for thing in things())
    assert set(labels.values()) == {1}
    for trade in trades():
        assert {*trade.parts, *(name for line in trade.together for name in line)} <= labels.keys()
        assert set(trade.shows) <= {*labels, *(one.key for one in trades())}


def test_the_fitted_file_has_todays_labels_and_trades():
    with safe_open(WEIGHTS, "pt") as file:
        fitted = json.loads(file.metadata()["detector"])
    assert fitted["presets"] == PRESETS and fitted["space"]["trades"] == [trade.name for trade in trades()]


def test_a_backbone_that_the_weights_were_not_fitted_for_is_refused(tiny_siglip):
    with pytest.raises(mmreview.InputError, match="were fitted for google/siglip2.*--model NAME"):
        mmreview.load_pipeline(tiny_siglip)
