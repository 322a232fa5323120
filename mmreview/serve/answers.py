"""From the checks' results to what a caller gets."""

from mmreview.checks.interface import Review, valid_text
from mmreview.checks.results import CheckResult, ReviewResult
from mmreview.checks.stars.scales import Scale, readable_rating
from mmreview.data.columns.fields import is_blank
from mmreview.serve.schemas import CheckAnswer, PostedReview, ReviewAnswer


def answer(posted: PostedReview, review: Review, result: ReviewResult, scale: Scale | None) -> ReviewAnswer:
    """``scale`` is the server's, if it has one."""
    unread = ["time"] if review.time is None and not is_blank(posted.time) else []
    return ReviewAnswer.model_validate(
        {
            "id": review.id,
            "status": result.status,
            "conflict": result.conflict,
            "flags": result.flags,
            "reason": result.reason,
            "notes": [
                {
                    "code": one.finding.code,
                    "reason": one.reason,
                    "photo": next(iter(one.finding.photos), None),
                }
                for one in result.notes
            ],
            "error": result.error and valid_text(result.error),
            "checks": {name: _check_answer(one, result.codes(name)) for name, one in result.checks.items()},
            "scale": _scale_taken(review, scale) if "stars" in result.checks else None,
            "ignored": [*(posted.model_extra or ()), *unread],
        }
    )


def _scale_taken(review: Review, given: Scale | None) -> tuple[float, float] | None:
    if (rating := readable_rating(review.rating)) is None:
        return None
    scale = (given or Scale.of_all([rating])).of_rating(rating)
    return scale.low, scale.high


def _check_answer(result: CheckResult, codes: list[str]) -> CheckAnswer:
    flags = result.status == "conflictive"
    return CheckAnswer.model_validate(
        {
            "status": result.status,
            "conflict": result.conflict,
            "uncertainty": round(result.finding.uncertainty, 6),
            "reason": result.findings[0].reason if flags else None,
            "photo": next(iter(result.finding.photos), None) if flags else None,
            "codes": codes,
        }
    )
