"""The model's tensors as plain JSON, one result a review."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .extraction import Part
from .opinion import Opinion

Result = dict[str, Any]


def status_of(conflict: float, verified: bool, threshold: float) -> str:
    if conflict > threshold:
        return "conflictive"
    return "consistent" if verified else "unverified"


def build_results(
    output: Any,
    parts: Mapping[str, Sequence[Part]],
    quoted: Collection[str],
    labels: Sequence[str],
    threshold: float,
) -> list[Result]:
    """Results from a `ConflictiveOutput` and the parts that it is about.

    ``quoted`` names the views whose parts are sentences. A review with no view at all has no label.
    """
    entries: list[list[dict[str, Any]]] = [[] for _ in output.conflict]
    for name, view in output.parts.items():
        opinion = Opinion.from_evidence(view["evidence"])
        scores, choices = opinion.probability.max(-1)[0], view["evidence"].argmax(-1)
        columns = (view["stands"], choices, scores, opinion.uncertainty, view["conflict"])
        for part, stands, choice, score, uncertainty, conflict in zip(
            parts[name], *(column.tolist() for column in columns), strict=True
        ):
            if stands:
                entries[part.row].append(
                    {
                        "name": name,
                        "index": 0 if name in quoted else part.index,
                        "label": labels[choice],
                        "score": score,
                        "uncertainty": uncertainty,
                        "conflict": conflict,
                        "excerpt": part.value if name in quoted else None,
                    }
                )

    results = []
    numbers = {
        key: output[key].tolist() for key in ("uncertainty", "conflictive_degree", "conflict", "reliability")
    }
    for row, (probabilities, verified) in enumerate(
        zip(output.probabilities.tolist(), output.verified.tolist(), strict=True)
    ):
        best = max(range(len(labels)), key=probabilities.__getitem__)
        results.append(
            {
                "label": labels[best] if entries[row] else None,
                "score": probabilities[best],
                "scores": dict(zip(labels, probabilities, strict=True)),
                **{key: values[row] for key, values in numbers.items()},
                "status": status_of(numbers["conflict"][row], verified, threshold),
                "views": entries[row],
            }
        )
    return results
