"""A profile: how one platform's decisions move the checks' scores. It holds numbers, and no review."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from scipy.special import expit, logit

from mmreview.checks.interface import THRESHOLD
from mmreview.checks.stars.scales import Scale
from mmreview.checks.weights import Role
from mmreview.data.replacing import replacing
from mmreview.model.errors import InputError

FORMAT_VERSION = 2
_SUREST = 1 - 1e-6  # A score counts as at most this, so that a threshold can lie above every score.
_MIN_SLOPE = 0.05
_MAX_BYTES = 100_000

ProfileSource: TypeAlias = "Profile | str | os.PathLike[str] | None"


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1 - _SUREST, _SUREST))


@dataclass(frozen=True)
class Adjustment:
    """How one check's scores are moved. Their order is kept.

    Attributes:
        threshold: The check's own score above which it flags. It is moved to one half.
        slope: What its flags' log odds are then multiplied by. Below 1, they rank under other checks'.
    """

    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = THRESHOLD
    slope: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0

    @classmethod
    def at(cls, point: float, slope: float) -> "Adjustment":
        """From a threshold in log odds, rounded."""
        digits = 4 + int(abs(point) / np.log(10))  # Four that count, however near to 1 it is.
        return cls(round(float(expit(point)), digits), round(max(slope, _MIN_SLOPE), 2))

    @classmethod
    def behind(cls, default_scores: np.ndarray, scores: np.ndarray) -> "Adjustment":
        """The one that an audit made, as far as one check's scores before and after it show."""
        if np.array_equal(default_scores, scores):
            return cls()
        before, after = log_odds(default_scores), log_odds(scores)
        # Scores are rounded, so those nearest to one half say most.
        exactness = np.maximum(np.abs(before), np.abs(after))
        flagged = scores > THRESHOLD
        best = np.lexsort((exactness, flagged, default_scores == scores))[
            0
        ]  # An unflagged row shows it alone.
        point = before[best] - after[best]
        clear = flagged & (before > point + 0.01)
        return cls.at(point, float(np.median(after[clear] / (before[clear] - point))) if clear.any() else 1.0)

    def __call__(self, conflict: float) -> float:
        if (self.threshold, self.slope) == (THRESHOLD, 1):
            return conflict
        margin = logit(min(conflict, _SUREST)) - logit(self.threshold)
        return float(expit(self.slope * margin if margin > 0 else margin))


@dataclass(frozen=True)
class Profile:
    """What ``learn`` makes of decisions, for every command that runs checks. An empty one changes nothing.

    Attributes:
        checks: By name. A check that is not here keeps its scores.
        scale: The lowest and the highest rating on the platform, which one review alone can't show.
        decisions: How many it was learnt from.
        models: By check, the weights of the models whose scores it was learnt on.
    """

    checks: dict[str, Adjustment] = field(default_factory=dict)
    scale: tuple[float, float] | None = None
    decisions: int = 0
    models: dict[str, dict[Role, str]] = field(default_factory=dict)

    @classmethod
    def load(cls, source: ProfileSource) -> "Profile":
        """The profile in a file. A profile is returned as it is, and None gives the empty one."""
        if source is None or isinstance(source, Profile):
            return source or cls()
        path, fix = Path(source), "`mmreview learn` writes one"
        if not path.is_file():
            raise InputError(f"there is no profile {path}; {fix}")
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES)
        try:
            fields = json.loads(content)
            version = msgspec.convert(fields, _Header).mmreview_profile
            if version <= FORMAT_VERSION:  # Version 1 lacks only the models.
                return msgspec.convert(fields, cls)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"{path} is not a profile ({error}); {fix}") from None
        raise InputError(
            f"{path} is a profile of version {version}, and this mmreview reads {FORMAT_VERSION}; upgrade it"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON."""
        fields = {"mmreview_profile": FORMAT_VERSION, **dataclasses.asdict(self)}
        with replacing(Path(path)) as file:
            file.write(f"{json.dumps(fields, indent=2)}\n".encode())

    def adjustment(self, check: str) -> Adjustment:
        return self.checks.get(check, Adjustment())

    def check_models(self, weights: Mapping[str, Mapping[Role, str]]) -> None:
        """Refuse to move the scores of other models than its own. ``weights`` is like `models`."""
        for check in filter(weights.__contains__, self.checks):
            for role, own in self.models.get(check, {}).items():
                if weights[check].get(role, own) != own:
                    raise InputError(
                        f"the profile was learnt with another {role} model, so it does not fit the {check} "
                        "check's scores; use that model, or leave the profile out and learn a new one"
                    )

    def with_scale(self, scale: Sequence[float] | None) -> "Profile":
        """This profile with a scale that the user named, if any."""
        given = Scale.given(scale)
        return dataclasses.replace(self, scale=(given.low, given.high)) if given else self

    def with_thresholds(self, thresholds: Mapping[str, float]) -> "Profile":
        """This profile with some checks' thresholds replaced."""
        moved = {name: Adjustment(value, self.adjustment(name).slope) for name, value in thresholds.items()}
        return dataclasses.replace(self, checks=self.checks | moved)


@dataclass(frozen=True)
class _Header:
    mmreview_profile: int
