"""From an export to a recommender."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from mmreview.batch.audit.choices import as_before
from mmreview.batch.audit.opening import note_results, open_auditor
from mmreview.checks.models import Model, ModelOptions, Models, OtherOptions
from mmreview.checks.policy_file import PolicySource
from mmreview.checks.profile import ProfileSource
from mmreview.data.cells import Review
from mmreview.data.notes import Note
from mmreview.data.replacing import writer_turn
from mmreview.data.summary import TableSummary, with_own_notes
from mmreview.data.tables import Source, read_table
from mmreview.model.errors import InputError
from mmreview.recommend.descriptions import Descriptions, Encoding, describe, read_listings, respelt
from mmreview.recommend.ranking.ranker import Ranker
from mmreview.recommend.ranking.signals import Signals
from mmreview.recommend.ranking.tuning import fit_ranker
from mmreview.recommend.recommender import Recommender
from mmreview.recommend.reliability.judging import Judgement, judge_reviews
from mmreview.recommend.saving import Fitted, load, save
from mmreview.store.database import StorePath
from mmreview.training.model_folder import check_folder, replace_model

_TITLE_CHARACTERS = 1000  # so that several fit in a spreadsheet's cell


@dataclass(frozen=True)
class Shop:
    """The judged reviews, whose ids include the items without any, and what is known of the items."""

    judgement: Judgement
    described: Descriptions | None
    encoding: Encoding | None
    tables: list[TableSummary]
    titles: dict[str, str]


@dataclass(frozen=True)
class Reading:
    """How words and photos are read, as `fit_recommender` is told it."""

    text_encoder: str | None
    photos: bool
    photo_model: Model
    models: Models

    @property
    def encoding(self) -> Encoding:
        photos = ("vector" if self.photo_model == "features" else "image") if self.photos else None
        return Encoding(self.text_encoder is None and self.models.is_default("text"), photos)

    @property
    def for_reviews(self) -> Models:
        return (
            self.models
            if self.photo_model in (None, "features")
            else self.models.varied(model=self.photo_model)
        )

    @property
    def for_items(self) -> Models:
        """The default ones, which `add_items` will use too."""
        return self.models.varied(model=None, labels=None)


def fit_recommender(
    source: Source,
    output: str | os.PathLike[str] | None = None,
    *,
    store: StorePath | None = None,
    profile: ProfileSource = None,
    policy: PolicySource = None,
    items: "Source | None" = None,
    scale: Sequence[float] | None = None,
    text_encoder: str | None = None,
    photos: bool = True,
    photo_model: Model = None,
    weighted: bool = True,
    penalty: float | None = None,
    content_weight: float | None = None,
    item_weight: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    models: Models | None = None,
    **options: Unpack[OtherOptions],
) -> Recommender:
    """Fit a recommender that believes each review as far as an audit finds it reliable.

    Args:
        source: What `read_table` takes or returns. It needs the columns ``user`` and ``item``, and may
            have ``rating``, ``time``, ``title``, ``text`` and ``image``.
        output: A folder to save in. It is then also a model that checks stars against words.
        store: An audit's store, whose findings and decisions give the reliability. Reviews that it lacks
            are audited first.
        profile: It moves the findings' scores, in place of the one that they were found with.
        policy: By default that of the store's latest audit. Reviews that had another are audited again.
        items: A table with ``item``, and any of ``item_title``, ``item_category`` and ``item_image``. Its
            items need no reviews. By default those columns are read from ``source``, if it has them.
        scale: The lowest and the highest rating. Unless it is given, it is told from the ratings.
        text_encoder: A Hub id, a folder, ``doc2vec``, or ``features`` if title and text hold vectors.
            It gives the preferences and the items' vectors. The default is the audit's.
        photos: Whether to read the columns ``image`` and ``item_image``.
        photo_model: The pipeline, folder or Hub id that checks photos against text, by default the
            zero-shot one; or ``features`` if the columns hold vectors, which go unchecked.
        weighted: If false, every review counts the same in the ranking.
        penalty: EASE's L2 penalty. It and the next two are chosen on the latest reviews, unless given.
        content_weight: How many shared users it is worth that two items' reviews say the same.
        item_weight: That of the items' descriptions. At 1 they count about as much as the reviews.
        progress: Called with the number of rows that are done and of all, from 0 in each pass.
        models: The audit's ``Models``. Or give its fields, such as ``device`` and ``fast``.
    """
    given = given_settings(penalty, content_weight, item_weight)
    folder = None if output is None else check_folder(output, recommender=True)
    reading = Reading(text_encoder, photos, photo_model, Models.of(models, ModelOptions(**options)))
    shop = read_shop(source, items, store, profile, policy, scale, reading, progress)
    fitted = _fit(shop, weighted, given)

    def write(new: Path) -> None:
        shop.judgement.model.save_pretrained(new)
        save(fitted, new)

    if folder is not None:
        replace_model(folder, write)
        note_results(store, [folder])
    return Recommender(fitted, shop.tables)


def add_items(
    folder: str | os.PathLike[str],
    items: Source,
    *,
    device: str | None = None,
    dtype: str | None = None,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> Recommender:
    """Add items to a saved recommender that was fitted with ``items``, without fitting it again.

    The arguments are `fit_recommender`'s. A described item keeps its scores, and shows its new title.
    """
    models = Models(device=device, dtype=dtype, cache=cache)
    with writer_turn(Path(folder).resolve()):
        return _add_items(folder, items, models, progress or (lambda done, total: None))


def _add_items(
    folder: str | os.PathLike[str], items: Source, models: Models, progress: Callable[[int, int], None]
) -> Recommender:
    fitted = load(Path(folder))
    likeness, encoding = fitted.ranker.likeness, fitted.encoding
    if likeness is None or encoding is None:
        raise InputError(f"{folder} knows nothing of its items' titles or photos; fit it again with --items")
    place, table = check_folder(folder, recommender=True), with_own_notes(read_table(items))
    listings = respelt(read_listings(table, encoding), fitted.reviews.item_ids)
    reviews, old = fitted.reviews.with_items(listings), set(likeness.items.tolist())
    new = {
        item: listings[name]
        for item, name in enumerate(reviews.item_ids)
        if name in listings and item not in old
    }
    if kept := len(listings) - len(new):
        table.notes.add(Note(f"{kept} of its items have a description already, and keep their scores"))
    if new:
        described = describe(new, encoding, models, table.notes, progress)
        ranker = replace(fitted.ranker, known=reviews.known, likeness=likeness.with_items(described))
        vectors = described.placed(fitted.vectors, len(reviews.item_ids))
        counts = fitted.counts | _count_items(ranker)
        fitted = replace(fitted, reviews=reviews, ranker=ranker, vectors=vectors, counts=counts)
    fitted = replace(fitted, titles=fitted.titles | _titles(listings))
    replace_model(place, partial(save, fitted), keep_model=True)
    return Recommender(fitted, [TableSummary.of(table)])


def given_settings(
    penalty: float | None, content_weight: float | None, item_weight: float | None
) -> dict[str, float]:
    given = {"penalty": penalty, "content_weight": content_weight, "item_weight": item_weight}
    settings = {name: float(value) for name, value in given.items() if value is not None}
    if penalty == 0 or not all(0 <= value < math.inf for value in settings.values()):
        raise InputError("The penalty must be above 0, and each weight at least 0.")
    return settings


def read_shop(
    source: Source,
    items: "Source | None",
    store: StorePath | None,
    profile: ProfileSource,
    policy: PolicySource,
    scale: Sequence[float] | None,
    reading: Reading,
    progress: Callable[[int, int], None] | None,
) -> Shop:
    """All the slow work. The items' table is read first, so that a mistake in it shows at once."""
    [table], report = as_before([read_table(source)], store).tables, progress or (lambda done, total: None)
    table.column("user"), table.column("item")
    listed, encoding = None if items is None else with_own_notes(read_table(items)), reading.encoding
    tables = [table] if listed is None else [table, listed]
    listings = read_listings(tables[-1], encoding, of_reviews=listed is None)
    own = {} if listed is None else read_listings(table, replace(encoding, photos=None), of_reviews=True)
    with open_auditor(store, profile, policy, scale, reading.for_reviews) as auditor:
        judgement = judge_reviews(
            table, listed, auditor, text_encoder=reading.text_encoder, photos=encoding.photos, progress=report
        )
    reviewed = judgement.reviews.item_ids
    listings = respelt(listings, reviewed)
    titles = _titles(respelt(own, reviewed)) | _titles(listings)
    missing = [name for name in reviewed if name not in listings]
    if len(missing) == len(reviewed):
        if items is not None:
            raise InputError(
                f"The items' table describes none of the reviewed items, such as {missing[0]!r}; "
                "use the same ids in both."
            )
        return Shop(judgement, None, None, [TableSummary.of(table)], titles)
    if missing:
        lack = f"{len(missing)} of the {len(reviewed)} reviewed items have no description"
        tables[-1].notes.add(Note(f"{lack}, such as {missing[0]!r}"))
    reviews = judgement.reviews.with_items(listings)
    placed = {item: listings[name] for item, name in enumerate(reviews.item_ids) if name in listings}
    described = describe(placed, encoding, reading.for_items, tables[-1].notes, report)
    summaries = list(map(TableSummary.of, tables))
    return Shop(replace(judgement, reviews=reviews), described, encoding, summaries, titles)


def _titles(listings: Mapping[str, Review]) -> dict[str, str]:
    return {
        item: one["item_title"][:_TITLE_CHARACTERS] for item, one in listings.items() if "item_title" in one
    }


def _fit(shop: Shop, weighted: bool, given: Mapping[str, float]) -> Fitted:
    judgement, signals = shop.judgement, Signals.of(shop.judgement, weighted)
    tuned = fit_ranker(signals, shop.described, given)
    ranker = tuned.ranker
    steering = {
        "weight": signals.weights,
        "interest": signals.interest(ranker.settings.dislikes),
        "taste": signals.taste,
    }
    return Fitted(
        judgement.reviews,
        judgement.judged | {name: values.astype(np.float32) for name, values in steering.items()},
        shop.described.placed(signals.vectors, len(ranker.known)) if shop.described else signals.vectors,
        ranker,
        judgement.counts | _count_items(ranker) | {"validation_users": tuned.users},
        judgement.scale,
        asdict(ranker.settings),
        tuned.confidence,
        shop.encoding,
        shop.titles,
        judgement.ledger,
    )


def _count_items(ranker: Ranker) -> dict[str, int]:
    if ranker.likeness is None:
        return {}
    return {"described_items": len(ranker.likeness.items), "new_items": int((~ranker.known).sum())}
