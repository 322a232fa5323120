"""Push a model by its name."""

from pathlib import Path

from mmreview.model.loading import load_pipeline
from mmreview.model.matching.presets import Labels
from mmreview.publish.card import saved_card
from mmreview.publish.hub import hub_client


def push_model(
    model: str | Path | None,
    repo_id: str,
    *,
    labels: Labels | None = None,
    private: bool | None = True,
    token: str | None = None,
) -> str:
    """Publish a model, and return its address. Of a folder, only the model and its card are uploaded.

    Args:
        model: As for ``load_pipeline``: a saved folder, a Hub id, or None for the zero-shot model.
        labels: For a zero-shot model.
        private: Unless it is False, a new repository is private and a public one is refused.
        token: By default, that of ``hf auth login`` or ``HF_TOKEN``.
    """
    hub_client(token)  # A missing token is noticed before the model is loaded.
    pipeline = load_pipeline(model, labels=labels, device="cpu")
    card = saved_card(Path(model)) if model and labels is None else None
    return str(pipeline.push_to_hub(repo_id, private=private, token=token, card=card).repo_url)
