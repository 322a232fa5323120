"""The model's tensors as plain JSON, one result a review."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NotRequired, TypedDict

from torch import Tensor

from .configuration import ConflictiveConfig
from .modeling import ConflictiveOutput
from .opinion import Opinion
from .processing import Part

Status = Literal["conflictive", "consistent", "unverified"]


class ViewResult(TypedDict):
    """The opinion of one view, or of one of its photos. Only the zero-shot model gives the last two."""

    name: str
    index: int
    label: str
    score: float
    uncertainty: float
    conflict: float
    excerpt: str | None
    subject: NotRequired[str | None]
    trade: NotRequired[str | None]


class Result(TypedDict):
    """What the pipeline says of one review."""

    label: str | None
    score: float
    scores: dict[str, float]
    uncertainty: float
    conflictive_degree: float
    conflict: float
    reliability: float
    status: Status
    views: list[ViewResult]
    listing: NotRequired[ViewResult | None]


def status_of(conflict: float, verified: bool, threshold: float) -> Status:
    if conflict > threshold:
        return "conflictive"
    return "consistent" if verified else "unverified"


def build_results(
    output: ConflictiveOutput,
    parts: Mapping[str, Sequence[Part]],
    quoted: Collection[str],
    config: ConflictiveConfig,
    threshold: float,
) -> list[Result]:
    """Results from the model's output and the parts that it is about.

    ``quoted`` names the views whose parts are sentences. A review with no view at all has no label.
    """
    labels = config.labels
    entries: list[list[ViewResult]] = [[] for _ in output.probabilities]
    for name, view in output["parts"].items():
        for row, entry in _entries(name, view, parts[name], name in quoted, config):
            entries[row].append(entry)

    listings: dict[int, ViewResult] = {}
    if "listing" in output:
        each = [Part(row, 0, None) for row in range(len(entries))]
        listings = dict(_entries("listing", output["listing"], each, False, config))

    keys = ("probabilities", "uncertainty", "conflictive_degree", "conflict", "reliability", "verified")
    results = []
    for views, probabilities, uncertainty, degree, conflict, reliability, verified in zip(
        entries, *(output[key].tolist() for key in keys), strict=True
    ):
        best = max(range(len(labels)), key=probabilities.__getitem__)
        results.append(
            Result(
                label=labels[best] if views else None,
                score=probabilities[best],
                scores=dict(zip(labels, probabilities, strict=True)),
                uncertainty=uncertainty,
                conflictive_degree=degree,
                conflict=conflict,
                reliability=reliability,
                status=status_of(conflict, verified, threshold),
                views=views,
            )
        )
        if "listing" in output:
            results[-1]["listing"] = listings.get(len(results) - 1)
    return results


def _entries(
    name: str, view: Mapping[str, Tensor], parts: Sequence[Part], quoted: bool, config: ConflictiveConfig
) -> Iterator[tuple[int, ViewResult]]:
    """Each standing part's entry, with its review."""
    labels, opinion = config.labels, Opinion.from_evidence(view["evidence"])
    scores, uncertainties = opinion.probability.amax(-1).tolist(), opinion.uncertainty.tolist()
    choices, conflicts = view["evidence"].argmax(-1).tolist(), view["conflict"].tolist()
    for place in view["stands"].nonzero()[:, 0].tolist():
        part = parts[place]
        entry = ViewResult(
            name=name,
            index=0 if quoted else part.index,
            label=labels[choices[place]],
            score=scores[place],
            uncertainty=uncertainties[place],
            conflict=conflicts[place],
            excerpt=str(part.value) if quoted and view.get("quoted", view["stands"])[place] else None,
        )
        if "subject" in view:
            subject, trade = int(view["subject"][place]), int(view["trade"][place])
            entry["subject"] = labels[subject] if subject >= 0 else None
            entry["trade"] = config.trades[trade] if trade >= 0 else None
        yield part.row, entry
