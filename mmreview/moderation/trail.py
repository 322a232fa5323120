"""The columns of an export that say who decided what, when, and on which grounds."""

from dataclasses import dataclass

from mmreview.batch.batches import Cells
from mmreview.moderation.entries import Entry, flag_code, marked_as, models_version
from mmreview.moderation.questions import questions_of
from mmreview.store.decisions import Decision
from mmreview.store.records import Record

TRAIL = (
    *("marked_codes", "decided_by", "decided_at", "decision_note"),
    *("flag_codes", "models_version", "decision_history"),
)


@dataclass(frozen=True)
class Trail:
    """``histories`` are by review."""

    histories: dict[int, list[Decision]]

    def cells(self, record: Record) -> Cells:
        history = self.histories.get(record.review, [])
        asked = [one for one in questions_of(record, history) if one.flag or not record.result.flagged]
        standing = [Entry.of(one) for one in (*(one.standing for one in asked), *record.marks) if one]
        return {
            "marked_codes": ",".join(map(marked_as, record.marks)) or None,
            "decided_by": _joined([one.moderator for one in standing]),
            "decided_at": max((one.time for one in standing), default=None),
            "decision_note": _joined([one.note for one in standing if one.note]),
            "flag_codes": ",".join(map(flag_code, record.subjects())) or None,
            "models_version": models_version(
                (basis.version, basis.models.get(check, {})) for check, basis in record.bases.items()
            ),
            "decision_history": [vars(Entry.of(one)) for one in history] or None,
        }


def _joined(parts: list[str]) -> str | None:
    return " | ".join(dict.fromkeys(parts)) or None
