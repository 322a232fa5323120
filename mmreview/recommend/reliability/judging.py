"""From an export to each review's preference, and to its reliability as the audit has it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from mmreview.batch.audit.opening import Auditor
from mmreview.checks.interface import THRESHOLD
from mmreview.checks.models import Models
from mmreview.checks.stars.scales import Scale
from mmreview.data.notes import Note
from mmreview.data.tables import Table
from mmreview.model.devices import checked_device
from mmreview.model.encoders.pretrained import load_encoder
from mmreview.model.errors import InputError
from mmreview.model.modeling import ConflictiveModel
from mmreview.recommend.reliability.encoding import load_text_encoder, text_modality
from mmreview.recommend.reliability.features import Photos, View, extract
from mmreview.recommend.reliability.preferences import fit_star_model
from mmreview.recommend.reviews import CAUSES, Ledger, Reviews, note_ids_alone, read_reviews, read_views
from mmreview.store.records import Record

_log = logging.getLogger("mmreview")


@dataclass(frozen=True)
class Judgement:
    """What was made of N reviews.

    Attributes:
        judged: ``[N]`` each: preference, conflict, relevance, copied, reliability and reliable.
        views: Those of ``title``, ``text`` and ``image`` that the export has.
        words: ``[N, *]``, the counts of hashed words.
        model: Stars against words, as a model that can be saved.
    """

    reviews: Reviews
    scale: list[float]
    judged: dict[str, np.ndarray]
    counts: dict[str, int]
    views: dict[str, View]
    words: sparse.csr_array
    model: ConflictiveModel
    ledger: Ledger

    @property
    def reliability(self) -> np.ndarray:
        """``[N]``, from 0 to 1."""
        return self.judged["reliability"]


@dataclass(frozen=True)
class _Audited:
    """What the audit's records say of N reviews: arrays ``[N]``, and by position the faults."""

    judged: dict[str, np.ndarray]
    wrong_photos: dict[int, set[int]]
    causes: dict[str, list[int]]

    @classmethod
    def of(cls, records: Iterable[Record], size: int) -> "_Audited":
        """Without records, nothing is in doubt."""
        numbers, wrong = np.zeros((5, size), np.float32), {}
        causes: dict[str, list[int]] = {}
        for position, record in enumerate(records):
            doubts = [record.doubt(check) for check in ("stars", "listing", "reuse")]
            numbers[:, position] = *doubts, 1 - record.reliability, (cause := record.cause) is not None
            if cause is not None:
                causes.setdefault(cause, []).append(position)
            if photos := record.wrong_photos:
                wrong[position] = photos
        conflict, stray, copied, doubt, left_out = numbers
        judged = {"conflict": conflict, "relevance": 1 - stray, "copied": copied}
        return cls(judged | {"reliability": 1 - doubt, "reliable": left_out == 0}, wrong, causes)


def judge_reviews(
    table: Table,
    items: Table | None,
    auditor: Auditor,
    *,
    text_encoder: str | None,
    photos: str | None,
    progress: Callable[[int, int], None],
) -> Judgement:
    """``photos`` is what their columns hold, ``image`` or ``vector``, or None to leave them out."""
    models = auditor.models
    columns = {name: text_modality(text_encoder) for name in ("title", "text") if table.find(name)}
    texts = [name for name in columns if columns[name] == "text"]
    unchecked = dict.fromkeys(() if photos == "image" else ("image", "item_image"))
    source = auditor.source(table, items, {**columns, **unchecked})
    reviews, ledger, scale = read_reviews(table, source.scale or Scale.up_to(5), texts, source.stock)
    source.note_unread()
    if source.scale:
        _log.info(source.scale.note)
    if photos and table.find("image"):
        columns["image"] = photos
    columns = {
        name: kind for name, kind in columns.items() if next(_values(table, name, kind), None) is not None
    }
    if np.isnan(reviews.ratings).all() and not columns.keys() & {"title", "text"}:
        note_ids_alone(table)
    views = {
        name: _blank_view(table, name, modality, len(reviews), text_encoder, models)
        for name, modality in columns.items()
        if modality != "image"
    }

    words = extract(source, reviews, views, auditor.models, progress)

    audited = _Audited.of((), len(reviews))
    if source.checks:
        records = auditor.records(source, progress)
        kept = replace(records, places=[records.places[row - 1] for row in reviews.rows])
        audited = _Audited.of(kept, len(reviews))
    doubted = {cause: reviews.rows[positions].tolist() for cause, positions in audited.causes.items()}
    ledger = replace(ledger, causes=ledger.causes | doubted)
    ledger.note(table.notes)
    photo_counts = {}
    if columns.get("image") == "image":
        shown = Photos(auditor.models, audited.wrong_photos, len(reviews))
        shown.read(table, reviews, progress)
        photo_counts = _count_photos(table, shown)
        views |= {"image": shown.view} if shown.used else {}

    with models.lock:
        model, liked = fit_star_model(
            reviews.ratings, reviews.items, scale, views, checked_device(models.device)
        )
    # Middling stars are a weak preference, not a doubtful one. Without stars, there is doubt.
    sureness = np.where(np.isnan(reviews.ratings), 1 - liked.uncertainty / 2, 1).astype(np.float32)
    judged = audited.judged | {
        "preference": liked.preference,
        "reliability": audited.judged["reliability"] * sureness,
    }
    counts = _count(reviews, ledger, views.get("text"), judged) | photo_counts
    return Judgement(reviews, scale, judged, counts, views, words, model, ledger)


def _blank_view(
    table: Table, name: str, modality: str, size: int, text_encoder: str | None, models: Models
) -> View:
    values = _values(table, name, modality)
    if name == "image":
        return View.blank(modality, *load_encoder("features", values=values), size)
    view = View.blank(modality, *load_text_encoder(text_encoder, values, models), size)
    return view if text_encoder else replace(view, shared=models.text_reader(skim=True))


def _count(
    reviews: Reviews, ledger: Ledger, text: View | None, judged: dict[str, np.ndarray]
) -> dict[str, int]:
    return {
        "reviews": len(reviews),
        "users": len(reviews.user_ids),
        "items": len(reviews.item_ids),
        "repeated_pairs": 0,
        "missing_ratings": int(np.isnan(reviews.ratings).sum()),
        "empty_texts": len(reviews) - (0 if text is None else int(text.weights.sum())),
        "conflictive": int((judged["conflict"] > THRESHOLD).sum()),
        "unrelated": int((judged["relevance"] < 0.5).sum()),
        "copied": int((judged["copied"] > THRESHOLD).sum()),
        "unreliable": int((~judged["reliable"]).sum()),
    } | {name: len(ledger.causes[cause]) for name, cause in CAUSES.items() if cause in ledger.causes}


def _values(table: Table, name: str, modality: str) -> Iterator[object]:
    """A view's values that are not empty, read lazily."""
    return (review[name] for review in read_views(table, {name: modality}) if review)


def _count_photos(table: Table, check: Photos) -> dict[str, int]:
    if check.unreadable and not check.used + check.wrong:
        raise InputError(f"{table.name}: no photo can be read ({check.first_error}); or use --no-photos")
    if check.unreadable:
        lead = f"{check.unreadable} photos can't be read and are left out. The first:"
        table.notes.add(Note.of(InputError(check.first_error), lead))
    return {"photos_used": check.used, "photos_wrong": check.wrong, "photos_unreadable": check.unreadable}
