import pytest
import torch

from mmreview import corrupt
from mmreview.data.corruptions import plan_corruption

TARGETS = torch.arange(1000) % 5
VIEWS = [TARGETS[:, None].float().repeat(1, 50) for _ in range(3)]


def test_four_rows_in_ten_get_one_view_of_another_class():
    views, swapped, _ = corrupt(VIEWS, TARGETS, noise_share=0)
    assert torch.equal(torch.stack([view[:, 0] != TARGETS for view in views], 1), swapped)
    assert swapped.sum(1).bincount().tolist() == [600, 400]
    assert swapped.sum(0).min() > 100


def test_noise_has_its_sigma_and_spares_at_least_one_view():
    views, _, noisy = corrupt(VIEWS, TARGETS, swap_share=0)
    noise = torch.stack(views, 1) - torch.stack(VIEWS, 1)
    assert float(noise[noisy].std()) == pytest.approx(0.5, abs=0.02)
    assert not noise[~noisy].any()
    assert noisy.sum(1).max() == 2
    assert 50 < noisy.any(1).sum() <= 100


def test_the_seed_alone_decides_the_faults():
    first, again, other = (corrupt(VIEWS, TARGETS, seed=seed)[0][0] for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_missing_views_are_neither_given_nor_replaced():
    generator = torch.Generator().manual_seed(0)
    present = torch.rand(1000, 3, generator=generator) < 0.6
    plan = plan_corruption(TARGETS, present, generator, noise_share=1, swap_share=1)
    assert torch.equal(present.gather(0, plan.sources), present)
    assert torch.equal(plan.swapped.any(1), present.sum(1) >= 2)
