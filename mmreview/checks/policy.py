"""A policy: a shop's own rules. `policy_file` reads one, and a store keeps it with each audit."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Action: TypeAlias = Literal["flag", "note", "nothing"]


@dataclass(frozen=True)
class RuleModel:
    """A model that ``train`` made, by its absolute path or Hub id.

    Attributes:
        labels: The code that each of some of its labels stands for.
        fingerprint: It changes when the model is trained again.
    """

    model: str
    labels: dict[str, str]
    fingerprint: str = ""


@dataclass(frozen=True)
class Policy:
    """Two are equal if they give the same answers. An empty one changes nothing.

    Attributes:
        codes: Those whose action it sets.
        patterns, questions: By code.
        own: The shop's own sites, handles and numbers, as `site_of` gives them.
        name: That of its file.
    """

    codes: dict[str, Action] = field(default_factory=dict)
    patterns: dict[str, list[str]] = field(default_factory=dict)
    models: tuple[RuleModel, ...] = ()
    questions: dict[str, str] = field(default_factory=dict)
    own: tuple[str, ...] = ()
    name: str | None = field(default=None, compare=False)


NO_POLICY = Policy()
