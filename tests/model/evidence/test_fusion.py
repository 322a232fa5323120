from functools import reduce

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.testing import assert_close

from mmreview import ConflictiveConfig, InputError, Opinion, fuse
from mmreview.model.fusion import FUSION_RULES

shapes = st.tuples(st.integers(1, 6), st.integers(2, 5))
views = arrays("float64", shapes, elements=st.floats(0, 1e3)).map(torch.tensor)
every_rule = pytest.mark.parametrize("rule", FUSION_RULES)


@pytest.mark.parametrize(
    ("rule", "expected"), [("average", [4, 2]), ("chain", [3, 2.5]), ("sum", [12, 6]), ("dempster", [28, 10])]
)
def test_rules_match_worked_values(rule, expected):
    evidence = torch.tensor([[8.0, 0.0], [4.0, 2.0], [0.0, 4.0]])
    assert fuse(evidence, rule=rule).tolist() == pytest.approx(expected)


def test_discounting_matches_the_published_example():
    evidence = torch.tensor([[0.99, 0, 0.01], [0, 0.99, 0.01]]) * 1e9
    joint = Opinion.from_evidence(fuse(evidence, rule="discounted"))
    assert joint.belief.tolist() == pytest.approx([0.005, 0.005, 0.0001], abs=6e-5)
    assert joint.uncertainty.item() == pytest.approx(0.99, abs=1e-4)


@given(views)
def test_the_chain_is_equation_9(evidence):
    chained = reduce(Opinion.aggregate, map(Opinion.from_evidence, evidence))
    assert_close(fuse(evidence, rule="chain"), chained.evidence)


@given(views)
def test_dempster_is_the_rule_of_combination(evidence):
    def combine(a, b):
        belief = a.belief * b.belief + a.belief * b.uncertainty + b.belief * a.uncertainty
        kept = belief.sum() + a.uncertainty * b.uncertainty
        return Opinion(belief / kept, a.uncertainty * b.uncertainty / kept, a.base_rate)

    assert_close(
        fuse(evidence, rule="dempster"), reduce(combine, map(Opinion.from_evidence, evidence)).evidence
    )


@pytest.mark.parametrize("rule", sorted(FUSION_RULES.keys() - {"chain"}))
@given(views)
def test_the_order_of_the_views_does_not_matter(rule, evidence):
    assert_close(fuse(evidence.roll(1, 0), rule=rule), fuse(evidence, rule=rule))


@every_rule
@given(views, st.integers(0, 6))
def test_a_missing_view_changes_nothing(rule, evidence, place):
    place = min(place, len(evidence))
    padded = torch.cat([evidence[:place], evidence[:1] * torch.nan, evidence[place:]])
    assert_close(fuse(padded, torch.arange(len(padded)) != place, rule=rule), fuse(evidence, rule=rule))


@every_rule
def test_one_view_comes_back_unchanged_and_none_gives_no_evidence(rule):
    evidence = torch.tensor([[[7.0, 1.0, 0.0]]] * 2)
    assert_close(
        fuse(evidence, torch.tensor([[True], [False]]), rule=rule), torch.tensor([[7.0, 1, 0], [0, 0, 0]])
    )


@every_rule
def test_extreme_half_precision_evidence_gives_a_valid_opinion(rule):
    evidence = torch.tensor([[60000, 0]] * 20 + [[0, 60000]], dtype=torch.float16)
    assert Opinion.from_evidence(fuse(evidence, rule=rule)).probability.sum().item() == pytest.approx(1)


def test_an_unknown_rule_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="average, chain"):
        fuse(torch.ones(2, 2), rule="mean")


def test_a_program_can_add_its_own_rule(monkeypatch):
    monkeypatch.setitem(FUSION_RULES, "strongest", lambda evidence, present: evidence.amax(-2))
    assert ConflictiveConfig(fusion="strongest").fusion == "strongest"
    assert fuse(torch.tensor([[8.0, 1.0], [0.0, 2.0]]), rule="strongest").tolist() == [8, 2]
