"""The settings that a model is saved with."""

from dataclasses import field
from typing import Any

from transformers import PreTrainedConfig

from .errors import InputError
from .fusion import check_rule
from .repositories import PushesPrivately

TASK = "conflictive-multiview-classification"
FORMAT_VERSION = 1
LINKED_FORMAT_VERSION = 2  # a folder whose encoders' weights are named, and not held


class ConflictiveConfig(PushesPrivately, PreTrainedConfig):
    """Views, labels and decision settings of a :class:`ConflictiveModel`.

    Attributes:
        views: In order, each ``{"name", "modality", "encoder", "head"}``. The modality is ``text``,
            ``image``, ``vector`` or ``rating``; encoder and head are JSON settings with a ``kind``.
        id2label: The labels, as everywhere in transformers.
        fusion: The name of the fusion rule.
        detector: The settings, with a ``kind``, of what turns opinions into ``conflict``.
        threshold: A review whose ``conflict`` is above this is ``conflictive``.
        provenance: How the model was fitted and what was measured, for its card. Never users' rows.
        format_version: The version of the saved layout.
    """

    model_type = "conflictive-multiview"

    views: list[dict[str, Any]] = field(default_factory=list)
    fusion: str = "average"
    detector: dict[str, Any] = field(default_factory=lambda: {"kind": "degree"})
    threshold: float = 0.5
    provenance: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        # With this key set, `pipeline()` asks for trust_remote_code although the package is imported.
        # `to_dict` writes it, for processes that lack the package and run this file as remote code.
        if __package__ == "mmreview.model":
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        self.label2id = {label: index for index, label in self.id2label.items()}
        if self.format_version > LINKED_FORMAT_VERSION:
            raise InputError(
                f"This model is saved in format {self.format_version}, and this release reads up to "
                f"{LINKED_FORMAT_VERSION}; upgrade mmreview."
            )
        check_rule(self.fusion)
        if len(set(self.view_names)) < len(self.views):
            raise InputError(f"Each view needs a name of its own, not {', '.join(self.view_names)}.")

    @property
    def labels(self) -> list[str]:
        """The labels in the order of their ids."""
        return [self.id2label[index] for index in range(len(self.id2label))]

    @property
    def is_zero_shot(self) -> bool:
        """Whether the model can be given other labels."""
        return self.detector["kind"] in ("catalogue", "match", "review-match")

    @property
    def trades(self) -> list[str]:
        """How reasons call the trades of a detector that knows some."""
        return (
            self.detector["space"]["trades"] if "space" in self.detector else self.detector["trades"]["names"]
        )

    @property
    def view_names(self) -> list[str]:
        return [view["name"] for view in self.views]

    @property
    def view_modalities(self) -> dict[str, str]:
        """Each view's modality, by its name."""
        return {view["name"]: view["modality"] for view in self.views}

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoConfig") -> None:
        """Saving always names and copies the code. transformers' own copying can't follow folders."""

    def to_dict(self) -> dict[str, Any]:
        pipeline = {"impl": "pipeline.ConflictivePipeline", "pt": ["AutoModel"]}
        code = {"AutoConfig": "configuration.ConflictiveConfig", "AutoModel": "modeling.ConflictiveModel"}
        return {**super().to_dict(), "auto_map": code, "custom_pipelines": {TASK: pipeline}}
