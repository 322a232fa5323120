import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from torch.distributions import Dirichlet, kl_divergence
from torch.testing import assert_close

from mmreview import ecml_loss
from mmreview.model.evidence import losses
from mmreview.model.fusion import FUSION_RULES

FIRST = torch.tensor(0)


def test_the_cross_entropy_is_the_mean_over_samples_of_the_dirichlet():
    torch.manual_seed(0)
    alpha = torch.tensor([3.0, 1.5, 6.0])
    sampled = -Dirichlet(alpha).sample((100_000,))[:, 0].log().mean()
    assert losses.expected_cross_entropy(alpha, FIRST).item() == pytest.approx(sampled.item(), abs=0.01)


@given(arrays("float64", st.integers(2, 8), elements=st.floats(1, 1e3)).map(torch.tensor))
def test_the_kl_term_matches_torch_and_ignores_the_true_class(alpha):
    misleading = Dirichlet(torch.cat([alpha.new_ones(1), alpha[1:]]))
    expected = kl_divergence(misleading, Dirichlet(torch.ones_like(alpha)))
    assert_close(losses.misleading_evidence(alpha, FIRST), expected)


@pytest.mark.parametrize(("epoch", "expected"), [(0, 0), (10, 0.2), (50, 1), (400, 1)])
def test_the_kl_weight_rises_to_one(epoch, expected):
    assert losses.annealing_coefficient(epoch, 50) == expected


def test_the_whole_loss_matches_a_worked_value():
    evidence = torch.tensor([[[2.0, 0.0], [0.0, 2.0]]])
    joint = 1 / 2 + 1 / 3 + 0.5 * (0.693147 - 1 / 2)  # alpha (2, 2)
    right, wrong = 1 / 3, 1 + 1 / 2 + 1 / 3 + 0.5 * (1.098612 - 2 / 3)  # (3, 1) and (1, 3)
    conflict = 2 * (0.5 * 0.5 * 0.5)
    loss = ecml_loss(evidence, FIRST[None], beta=2, gamma=3, kl_weight=0.5)
    assert loss.item() == pytest.approx(joint + 2 * (right + wrong) + 3 * conflict, abs=1e-5)


def test_a_missing_view_adds_no_loss_and_gets_no_gradient():
    evidence = torch.tensor([[[2.0, 0.5], [9.0, 9.0], [0.1, 2.0]]], requires_grad=True)
    loss = ecml_loss(evidence, FIRST[None], torch.tensor([[True, False, True]]))
    loss.backward()
    assert_close(loss, ecml_loss(evidence[:, ::2], FIRST[None]))
    assert not evidence.grad[0, 1].any()


@pytest.mark.parametrize("rule", FUSION_RULES)
def test_extreme_half_precision_evidence_gives_a_finite_loss_and_gradient(rule):
    evidence = torch.tensor([[[60000, 0], [0, 60000], [0, 0]]], dtype=torch.float16, requires_grad=True)
    loss = ecml_loss(evidence, FIRST[None], fusion=rule)
    loss.backward()
    assert loss.dtype == torch.float32 and loss.isfinite() and evidence.grad.isfinite().all()
