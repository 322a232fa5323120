"""What the zero-shot model reads beside its views. This file can be imported without torch."""

from collections.abc import Mapping

# Each key's modality, which is also the name of the view that reads it.
CONTEXT = {"title": "text", "item_title": "text", "item_category": "text", "item_image": "image"}
LISTING = ("item_title", "item_category", "item_image")


def context_of(detector: Mapping[str, object]) -> Mapping[str, str]:
    """The further keys that a model with these detector settings reads."""
    return CONTEXT if detector.get("kind") in ("catalogue", "review-match") else {}
