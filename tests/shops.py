"""Simulated shops, whose items stay as they are while the shop as a whole swings."""

from datetime import UTC, datetime

import numpy as np

from mmreview.store.timeline import Posted

DAY, WEEK = 86_400, 7 * 86_400
MONDAY = datetime(2020, 1, 6, tzinfo=UTC).timestamp()


def posted(week, rating=5, item="a", user=None, flagged=False, verdict=None):
    """One review. Its ``week`` is counted from `MONDAY`, and may have a fraction."""
    time = None if week is None else MONDAY + week * WEEK
    return Posted(0, user, item, time, None if rating is None else str(rating), flagged, verdict, None)


def steady_shop(seed, items=60, weeks=80, weekly=2.0, swing=0.4, clump=1.0):
    """It grows and has sales, and begins and ends in the middle of a week.

    An item has about ``weekly`` reviews a week, which varies by ``swing`` beyond chance. They come in clumps
    of ``clump`` on average. Its rating has good and bad weeks too.
    """
    random = np.random.default_rng(seed)
    shop = np.geomspace(0.6, 1.6, weeks) * random.choice([1, 4], weeks, p=[0.95, 0.05])
    means = weekly * random.lognormal(-0.5, 1, (items, 1)) * shop
    means *= random.gamma(swing**-2, swing**2, means.shape)
    means *= np.arange(weeks) >= random.integers(-weeks, weeks // 2, (items, 1))  # Some are launched later.
    item, week = np.divmod(np.repeat(np.arange(means.size), random.poisson(means / clump).ravel()), weeks)
    sizes = random.geometric(1 / clump, len(item))
    item, week = item.repeat(sizes), week.repeat(sizes)
    liking = random.normal(1.3, 0.5, (items, 1)) + random.normal(0, 0.15, means.shape)
    stars = 1 + np.digitize(random.normal(liking[item, week]), [-0.4, -0.1, 0.3, 0.9])
    times = week + random.random(len(week))
    rows = zip(times.tolist(), stars.tolist(), item.tolist(), strict=True)
    return [posted(time, rating, f"i{name}") for time, rating, name in rows if 0.8 < time < weeks - 0.8]
