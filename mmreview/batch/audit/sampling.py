"""Draw the random unflagged reviews from which what the checks miss is judged."""

import random

from mmreview.store.audits import keep_sample
from mmreview.store.readings import unread_rows
from mmreview.store.records import Records


def draw_sample(records: Records, audit: int, size: int) -> None:
    """From the reviews that no sample was drawn from yet. If there are none, the latest is filled up."""
    unread = {row.review for row in unread_rows(records.store, audit)}
    whole = (one for one in records if one.review not in unread)
    rows = [(one.review, one.draw or audit, one.sampled, bool(one.result.flagged)) for one in whole]
    draw = max((draw for _, draw, _, _ in rows), default=audit)
    population = [(review, sampled, flagged) for review, own, sampled, flagged in rows if own == draw]
    left = [review for review, sampled, flagged in population if not sampled and not flagged]
    lacking = size - sum(sampled and not flagged for _, sampled, flagged in population)
    drawn = random.Random(0).sample(left, min(max(0, lacking), len(left)))
    keep_sample(records.store, draw, [review for review, _, _ in population], drawn)
