"""Adverts, filler and the like, from what a review's words mean."""

from collections.abc import Sequence

from mmreview.checks.interface import Finding, Review
from mmreview.checks.models import Models


def read_noise(reviews: Sequence[Review], models: Models) -> list[list[Finding]]:
    return [[] for _ in reviews]
