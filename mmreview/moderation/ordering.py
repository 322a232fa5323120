"""The order of the queue. Its lots are drawn once for each question, so new flags don't shuffle the rest."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from mmreview.moderation.questions import Question

Order: TypeAlias = Literal["worst", "random"]
_FLAGS_A_SAMPLED_ROW = 3  # at most, so that the sample is not lost in a long queue
_SHORT_QUEUE = 100  # flags, which a moderator is likely to finish
_RANDOM_EVERY = 4


def ordered(questions: Sequence[Question]) -> dict[Order, list[Question]]:
    shuffled = sorted(questions, key=lambda one: one.name)  # which is a hash
    notes = [one for one in shuffled if one.is_mark]
    flags = _worst_first([one for one in shuffled if one.flag])
    sample = [one for one in shuffled if not one.found]
    places: dict[str, float] = {one.name: place for place, one in enumerate(flags)}
    reach = max(1, min(len(flags), _FLAGS_A_SAMPLED_ROW * len(sample)))
    places |= {one.name: reach * (n + _lot(one)) / len(sample) for n, one in enumerate(sample)}
    return {"worst": sorted(flags + sample, key=lambda one: places[one.name]) + notes, "random": shuffled}


def _lot(question: Question) -> float:
    """From 0 to 1."""
    return int(question.name[-4:], 16) / 16**4


def _worst_first(shuffled: list[Question]) -> list[Question]:
    """A long queue also has random flags in it, since the worst alone say nothing of the rest."""
    ranked = sorted(shuffled, key=lambda one: (-one.flag.score if one.flag else 0, one.record.review))
    if len(ranked) <= _SHORT_QUEUE:
        return ranked
    worst, drawn = iter(ranked), iter(shuffled)
    order: dict[str, Question] = {}
    for place in range(1, len(ranked) + 1):
        question = next(one for one in (worst if place % _RANDOM_EVERY else drawn) if one.name not in order)
        order[question.name] = question
    return list(order.values())
