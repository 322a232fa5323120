"""A result in plain words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mmreview.model.presets import SENTIMENTS


@dataclass(frozen=True)
class Voice:
    """One entry of a result's ``views``, with the words that people would call it by."""

    entry: Mapping[str, Any]
    modality: str
    subject: str

    @property
    def sure(self) -> bool:
        """Whether the label is more than the nearest on the list. The less certain, the more it must lead."""
        uncertainty = self.entry["uncertainty"]
        return uncertainty < 0.5 and self.entry["score"] >= min(max(2 * uncertainty, 0.25), 0.6)

    @property
    def verb(self) -> str:
        return {"image": "shows", "text": "is about"}.get(self.modality, "points to")

    @property
    def claim(self) -> str:
        """What the view says, such as "photo 2 shows a burger"."""
        label = self.entry["label"]
        if label.lower() in SENTIMENTS:
            verb = "looks" if self.modality == "image" else "is"
        else:
            verb = "points to" if label.isdigit() else self.verb
        return f"{self.subject} {verb} {_with_article(label)}"


def voices(
    result: Mapping[str, Any], modalities: Mapping[str, str], review: Mapping[str, Any] | None = None
) -> list[Voice]:
    """A result's views, named. The review tells one photo from the first of several, and gives the stars."""
    named = []
    for entry in result["views"]:
        name, modality = entry["name"], modalities[entry["name"]]
        value = (review or {}).get(name)
        if modality == "image":
            noun = "photo" if name == "image" else name
            several = any(other["name"] == name and other["index"] for other in result["views"])
            several |= isinstance(value, list | tuple) and len(value) > 1
            subject = f"{noun} {entry['index'] + 1}" if several else f"the {noun}"
        elif modality == "rating" and (stars := re.fullmatch(r"(\d+(?:[.,][1-9])?)([.,]0+)?", str(value))):
            subject = f"the {stars[1]}-star rating"
        else:
            subject = f"the view {name}" if modality == "vector" else f"the {name}"
        named.append(Voice(entry, modality, subject))
    return named


def explain(
    result: Mapping[str, Any], modalities: Mapping[str, str], review: Mapping[str, Any] | None = None
) -> str:
    """One sentence, such as "The text is about sauce, but photo 2 shows a burger."

    Args:
        result: A pipeline's result; its ``status`` and ``views`` are read.
        modalities: Each view's name and modality.
        review: The review that was scored.
    """
    views = voices(result, modalities, review)
    if not views:
        return "The review has nothing that could be read."
    wording = {"conflictive": _conflict, "consistent": _agreement}.get(result["status"], _silence)
    sentence = wording(views)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _conflict(views: Sequence[Voice]) -> str:
    # A photo is blamed before a text that is in equal conflict, since there may be several photos.
    worst = max(views, key=lambda view: (view.entry["conflict"], view.modality == "image"))
    others = [view for view in views if view.entry["name"] != worst.entry["name"]]
    if not others:
        return _silence(views)

    def opposition(view: Voice) -> tuple[bool, bool, float]:
        differs = view.sure and view.entry["label"] != worst.entry["label"]
        return view.entry["conflict"] >= worst.entry["conflict"], differs, view.entry["conflict"]

    rival = max(others, key=opposition)
    first, second = sorted((worst, rival), key=lambda view: (view.modality == "image", views.index(view)))
    if first.sure and second.sure and first.entry["label"] != second.entry["label"]:
        return f"{first.claim}, but {second.claim}"
    if first.sure == second.sure:
        return f"{second.subject} does not match {first.subject}"
    if first.sure:
        return f"{first.claim}, but {second.subject} {second.verb} something else"
    return f"{second.claim}, but {first.subject} {first.verb} something else"


def _agreement(views: Sequence[Voice]) -> str:
    sure = [view for view in views if view.sure]
    for label in dict.fromkeys(view.entry["label"] for view in sure):
        agreeing = [view for view in sure if view.entry["label"] == label]
        if len({view.entry["name"] for view in agreeing}) > 1:
            if label.isdigit() or any(view.modality == "vector" for view in agreeing):
                return f"{_listed(agreeing)} agree on {label}"
            about = "" if label.lower() in SENTIMENTS else "about "
            each = "both" if len(agreeing) == 2 else "all"
            return f"{_listed(agreeing)} are {each} {about}{_with_article(label)}"
    return f"no conflict was found between {_listed(views)}"


def _silence(views: Sequence[Voice]) -> str:
    sure = [view for view in views if view.sure]
    if len({view.entry["name"] for view in views}) == 1:
        if sure:
            return f"{sure[0].claim}, and there is nothing to check it against"
        return f"there is nothing to check {_listed(views)} against"
    silent = [view for view in views if not sure or view.entry["name"] != sure[0].entry["name"]]
    too_little = f"{_listed(silent)} {'says' if len(silent) == 1 else 'say'} too little"
    return f"{sure[0].claim}, but {too_little} to check that" if sure else f"{too_little} to be compared"


def _listed(views: Sequence[Voice]) -> str:
    subjects = [view.subject for view in views]
    if len(subjects) > 4:
        subjects[3:] = [f"{len(subjects) - 3} more"]
    return " and ".join(filter(None, [", ".join(subjects[:-1]), subjects[-1]]))


# Labels are free text, and "shows a rice" is worse than "shows taco": only these nouns get an article.
_COUNTED = frozenset(
    """
    backpack bag bagel bed bicycle blender book bottle burger burrito cable cake camera chair charger
    cheeseburger cocktail computer croissant dog donut doughnut dress guitar hamburger hat jacket kettle
    keyboard knife lamp laptop menu microphone monitor mouse mug omelette pan phone pie pizza printer receipt
    salad sandwich shirt smartphone smoothie sofa speaker steak table tablet taco television tent toy
    t-shirt waffle wallet watch wrap
    """.split()  # noqa: SIM905
)


def _with_article(label: str) -> str:
    words = label.lower().split()
    if not words or words[-1] not in _COUNTED or words[0] in ("a", "an", "the"):
        return label
    return f"{'an' if words[0][0] in 'aeio' else 'a'} {label}"
