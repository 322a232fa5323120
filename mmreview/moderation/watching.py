"""Cheap signs that something in a store has changed, and is worth reading again."""

from sqlalchemy import case, func, select

from mmreview.data.replacing import stamp_of
from mmreview.store.database import Store
from mmreview.store.schema import audits, findings, outputs


def editions(store: Store, reviews: list[int]) -> dict[int, tuple[int, int]]:
    """By review, numbers that change whenever its findings do."""
    audit = case((audits.c.finished, findings.c.audit), else_=0)
    query = select(findings.c.review, func.max(audit), func.sum(audit)).join(audits)
    rows = store.select_among(query.group_by(findings.c.review), findings.c.review, reviews)
    return {review: (latest, total) for review, latest, total in rows}


def output_stamps(store: Store) -> set[tuple[str, int, str]]:
    """It changes when an output is saved, or audited to."""
    rows = store.select(select(outputs.c.path, outputs.c.audit))
    return {(path, audit, stamp_of(store.absolute(path))) for path, audit in rows}
