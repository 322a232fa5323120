"""Audits' outputs, made up without a model."""

import numpy as np
from scipy.special import expit

TEAS = {"cure": "It cured my gout.", "rival": "Milder than the one by Acme.", "dear": "It costs too much."}


def made_up(seed, rows=3000, shift=0.0, sample=100, check="stars"):
    """Rows whose scores are true probabilities, until `shift` is added to their log odds."""
    random = np.random.default_rng(seed)
    odds = random.normal(-5, 4, rows)
    real, scores = random.random(rows) < expit(odds), expit(odds + shift).round(6)
    sampled = set(np.flatnonzero(scores <= 0.5)[:sample])
    return [
        {
            "real": bool(real[n]),
            "flags": check if scores[n] > 0.5 else "",
            f"{check}_conflict": float(scores[n]),
            "sample": n in sampled,
        }
        for n in range(rows)
    ]


def flags_of(rows):
    return [row for row in rows if row["flags"]]


def decide(rows, flags):
    """The rows, with true decisions on these flags and on the sample."""
    for row in [*flags, *(row for row in rows if row["sample"])]:
        row["decision"] = "confirm" if row["real"] else "dismiss"
    return rows


def reviews():
    """Four flags, the worst of them `r3`, two sampled rows and two others."""
    scores = [(0.7, 0.1), (0.1, 0.2), (0.2, 0.99), (0.9, 0), (0.3, 0), (0, 0.6), (0.1, 0), (0, 0)]
    return [
        {
            "id": f"r{n}",
            "item": "kettle" if n % 2 else "socks",
            "item_title": "A kettle" if n % 2 else "Wool socks",
            "rating": 10 - n,
            "text": f"Review number {n} <b>é</b>",
            "image": {3: "cake.png", 4: "lost.png"}.get(n),
            "status": "conflictive" if flags else "consistent",
            "conflict": max(stars, reuse),
            "flags": flags,
            "reason": {"stars": f"Reason {n}.", "reuse": "The text is repeated in review r8.", None: None}[
                flags
            ],
            "stars_conflict": stars,
            "reuse_conflict": reuse,
            "sample": n in (2, 5),
            "row": n,
        }
        for n, (stars, reuse) in enumerate(scores, start=1)
        for flags in ["stars" if stars > 0.5 else "reuse" if reuse > 0.5 else None]
    ]
