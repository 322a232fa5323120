"""Other labels for such a model. They name its opinions, and its subjects and its detector stay."""

from torch import Tensor

from ...configuration import ConflictiveConfig

_SAME_PHRASE = 0.96  # the similarity from which two phrases name the same thing


def relabel(config: ConflictiveConfig, state: dict[str, Tensor], labels: Tensor) -> None:
    """Change a config, and the ``state`` of its heads and its detector, for the labels' embeddings."""
    anchors = {f"heads.{position}": view["head"] for position, view in enumerate(config.views)}
    if config.detector["kind"] == "match":
        anchors |= {f"detector.{side}": config.detector[side] for side in ("text", "photo")}
    else:
        config.detector["labels"], state["detector.labels"] = len(labels), labels
    for name, spec in anchors.items():
        # What the user names as a label is no background. Two stay in any case, for the gate to compare with.
        closeness = (state[f"{name}.backdrops"] @ labels.T).amax(-1)
        backdrops = state[f"{name}.backdrops"][closeness <= closeness.kthvalue(2)[0].clamp_min(_SAME_PHRASE)]
        state |= {f"{name}.labels": labels, f"{name}.backdrops": backdrops}
        spec["counts"] = spec["counts"] | {"labels": len(labels), "backdrops": len(backdrops)}
