"""A result in plain words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from mmreview.model.context import LISTING
from mmreview.model.matching.catalogue import things
from mmreview.model.matching.presets import SENTIMENTS

_NAMES_LISTED = 4
_TEXT_SHARE = 0.8  # With less of a photo's conflict than this, the text said little, and the listing decided.


@dataclass(frozen=True)
class Voice:
    """One entry of a result's ``views``, with the words that people would call it by."""

    entry: Mapping[str, Any]
    modality: str
    subject: str

    @property
    def sure(self) -> bool:
        """Whether the label is more than the nearest on the list. The less certain, the more it must lead."""
        if "subject" in self.entry:  # The zero-shot model knows.
            return self.entry["subject"] is not None
        uncertainty = self.entry["uncertainty"]
        return uncertainty < 0.5 and self.entry["score"] >= min(max(2 * uncertainty, 0.25), 0.6)

    @property
    def topic(self) -> str | None:
        """What it is surely about: its label, or else its trade."""
        return _with_article(self.entry["label"]) if self.sure else self.entry.get("trade")

    @property
    def verb(self) -> str:
        return {"image": "shows", "text": "is about", "listing": "is for"}.get(self.modality, "points to")

    @property
    def claim(self) -> str:
        """What the view says, such as "photo 2 shows a burger"."""
        label = self.entry["label"] if self.sure else ""
        if label.lower() in SENTIMENTS:
            verb = "looks" if self.modality == "image" else "is"
        else:
            verb = "points to" if label.isdigit() else self.verb
        return f"{self.subject} {verb} {self.topic}"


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
    listing = result.get("listing") or _unnamed_listing(result, review or {})
    return [*named, Voice(listing, "listing", "the listing")] if listing else named


def _unnamed_listing(result: Mapping[str, Any], review: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Where a result has no opinion of a listing that was read, its say shows in how little the text had."""
    views = result["views"]
    if not (views and "subject" in views[0] and any(review.get(name) for name in LISTING)):
        return None
    worst = max(view["conflict"] for view in views)
    decided = all(view["conflict"] < _TEXT_SHARE * worst for view in views if view["name"] == "text")
    silent = {"label": "", "score": 0.0, "uncertainty": 1.0, "subject": None, "trade": None}
    return {"name": "listing", "index": 0, "conflict": worst * decided, **silent}


def explain(
    result: Mapping[str, Any],
    modalities: Mapping[str, str],
    review: Mapping[str, Any] | None = None,
    threshold: float = 1,
) -> str:
    """One sentence, such as "The text is about sauce, but photo 2 shows a burger."

    Args:
        result: A pipeline's result; its ``status`` and ``views`` are read.
        modalities: Each view's name and modality.
        review: The review that was scored.
        threshold: Beside the worst photo, every one with more conflict than this is named.
    """
    views = voices(result, modalities, review)
    if not views:
        return "The review has nothing that could be read."
    if result["status"] == "conflictive":
        sentence = _conflict(views, threshold)
    elif result["status"] == "consistent":
        sentence = _agreement(views)
    else:
        sentence = _doubt(views) if "subject" in views[0].entry else _silence(views)
    return f"{sentence[0].upper()}{sentence[1:]}."


def _conflict(views: Sequence[Voice], threshold: float) -> str:
    # A photo is blamed before a text that is in equal conflict, since there may be several photos.
    worst = max(views, key=lambda view: (view.entry["conflict"], view.modality == "image"))
    others = [view for view in views if view.entry["name"] != worst.entry["name"]]
    wrong = [
        view for view in views if view is worst or (view not in others and view.entry["conflict"] > threshold)
    ]
    if not others:
        return _silence(views)

    def opposition(view: Voice) -> tuple[bool, bool, bool, float]:
        """The review's own words come before its listing, if they are in conflict too."""
        conflict, differs = view.entry["conflict"], view.sure and view.entry["label"] != worst.entry["label"]
        is_party = conflict >= worst.entry["conflict"] or (conflict > threshold and "subject" in view.entry)
        return is_party, differs, view.modality != "listing", conflict

    rival = max(others, key=opposition)
    if len(wrong) > 1:
        if len(wrong) <= _NAMES_LISTED and all(_differ(rival, view) for view in wrong):
            return f"{rival.claim}, but {_joined([view.claim for view in wrong])}"
        return f"{_listed(wrong, None)} do not match {rival.subject}"
    first, second = sorted((worst, rival), key=lambda view: (view.modality == "image", views.index(view)))
    if _differ(first, second):
        return f"{first.claim}, but {second.claim}"
    # A view whose trade is unknown may well be of the other's, so only a label has a "something else".
    if bool(first.topic) == bool(second.topic) or not (first.sure or second.sure):
        return f"{second.subject} does not match {first.subject}"
    if "subject" in first.entry:  # Where the zero-shot model names nothing, it is sure of nothing.
        if first.topic:
            return f"{first.claim}, and {second.subject} does not match it"
        return f"{second.claim}, and does not match {first.subject}"
    if first.topic:
        return f"{first.claim}, but {second.subject} {second.verb} something else"
    return f"{second.claim}, but {first.subject} {first.verb} something else"


def _differ(first: Voice, second: Voice) -> bool:
    """Whether two views can be named as opposites. A burger and "food or drink" are none."""
    if first.sure and second.sure:
        return first.topic != second.topic
    trades = {first.entry.get("trade"), second.entry.get("trade")}
    return len(trades - {None}) == 2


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


def _doubt(views: Sequence[Voice]) -> str:
    """Why a zero-shot model has found neither a conflict nor agreement."""
    photos = [view for view in views if view.modality == "image"]
    others = [view for view in views if view not in photos]
    if not photos:
        return f"there is no photo to check {_listed(others)} against"
    if not others:
        return f"there is no text or listing to check {_listed(photos)} against"
    worst = max(photos, key=lambda view: view.entry["conflict"])
    for first, second in [*((other, worst) for other in others), *combinations(others, 2)]:
        if _differ(first, second):
            return f"{first.claim} and {second.claim}, which is not enough for a flag"
    if not any(view.topic for view in others):
        shown = f"{worst.claim}, but " if worst.topic else ""
        return f"{shown}it is unclear from {_listed(others)} what is reviewed"
    said = max(others, key=lambda view: (view.sure, bool(view.topic)))
    if not worst.topic:
        return f"{said.claim}, but it is unclear what {worst.subject} shows"
    if said.topic == worst.topic:
        return f"{said.subject} and {worst.subject} both point to {said.topic}, but match only loosely"
    return f"{said.claim} and {worst.claim}, which is not enough to say that they agree"


def _silence(views: Sequence[Voice]) -> str:
    sure = [view for view in views if view.sure]
    if len({view.entry["name"] for view in views}) == 1:
        if sure:
            return f"{sure[0].claim}, and there is nothing to check it against"
        return f"there is nothing to check {_listed(views)} against"
    silent = [view for view in views if not sure or view.entry["name"] != sure[0].entry["name"]]
    too_little = f"{_listed(silent)} {'says' if len(silent) == 1 else 'say'} too little"
    return f"{sure[0].claim}, but {too_little} to check that" if sure else f"{too_little} to be compared"


def _listed(views: Sequence[Voice], most: int | None = _NAMES_LISTED) -> str:
    subjects = [view.subject for view in views]
    if most and len(subjects) > most:
        subjects[most - 1 :] = [f"{len(subjects) - most + 1} more"]
    return _joined(subjects)


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


# Labels are free text, and "shows a rice" is worse than "shows taco": only the nouns that the catalogue
# writes with an article get one.
_COUNTED = frozenset(
    name.split()[-1] for thing in things() for name in thing.written if name.startswith(("a ", "an "))
)


def _with_article(label: str) -> str:
    words = label.lower().split()
    if not words or words[-1] not in _COUNTED or words[0] in ("a", "an", "the"):
        return label
    return f"{'an' if words[0][0] in 'aeio' or words[0] == 'umbrella' else 'a'} {label}"
