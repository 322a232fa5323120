"""Moderators' decisions as labelled rows, from which `train` makes a rule."""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict

from mmreview.batch.audit.opening import open_audited
from mmreview.batch.audit.origin import store_of
from mmreview.checks.interface import FINE, WORDS, Review
from mmreview.data.notes import quoting_log
from mmreview.data.tables import Source
from mmreview.model.errors import MAX_TEXT_CHARACTERS, InputError
from mmreview.moderation.codes import is_shops_own, typed_code
from mmreview.store.audits import Place, places_of
from mmreview.store.database import Store, StorePath
from mmreview.store.decisions import CONTENT, Decision, Subject, standing
from mmreview.store.records import Records
from mmreview.store.reviews import contents
from mmreview.store.stock import stock_of

_LEAST_ROWS = 10  # of each label
# The more rows without a code, the less readily a rule gives it. Marks that were picked out may be of a rare
# one. Those that were met among several times as many other reviews show how common it is.
_OTHERS_A_PICKED_MARK, _OTHERS_A_MET_MARK, _PASSED_A_MET_MARK, _MOST_OTHERS = 30, 15, 3, 3000
_LOOK_ALIKE = 0.25  # A drawn review is left out if it looks more like a code than this share of its marks do.
_log = quoting_log(__name__)


def is_output(path: str | os.PathLike[str]) -> bool:
    """Whether it is a file that knows a store."""
    return Path(path).is_file() and store_of(Path(path)).exists()


def decided_rows(
    source: "Source | None" = None,
    *,
    store: StorePath | None = None,
    codes: Sequence[str] | str | None = None,
    encoding: str | None = None,
) -> list[dict[str, str]]:
    """Rows for `train`, each with a review's own words as ``text``, and a code or ``review`` as ``label``.

    A code's rows are the reviews that were marked with it, or whose flag or note of it was confirmed. The
    others are those for which it was dismissed or passed over, and a random draw of the store's.

    Args:
        source: An audit's output. All the decisions in its store are taken.
        store: The store, if it is not the one that ``source`` knows.
        codes: By default, those of the shop's own that have enough rows.
        encoding: A text file's encoding, if not UTF-8.
    """
    with open_audited(source, store, encoding) as audited:
        store_, named = audited.store, [codes] if isinstance(codes, str) else codes or []
        decided = [one for own in standing(store_).values() for one in own.values()]
        upheld = [one for one in decided if one.subject.can_mark and one.verdict == "confirm"]
        words = _words(store_, [one.review for one in upheld])
        upheld = [one for one in upheld if one.review in words]
        counts = Counter(code for code, _ in sorted({(one.code, words[one.review]) for one in upheld}))
        chosen = _chosen(counts, [typed_code(store_, code) for code in named], audited.name)
        # A review has one label, so the rarest of its codes is taken.
        labels = {words[one.review]: code for code in chosen for one in upheld if one.code == code}
        cleared, drawn = _others(store_, decided, chosen, len(labels))
    labels = dict.fromkeys(cleared, FINE) | labels
    drawn = _unlike(labels, [text for text in drawn if text not in labels])
    if (given := Counter(labels.values()))[FINE] + len(drawn) < _LEAST_ROWS:
        raise InputError(f"{audited.name} has too few reviews without the code; audit more into its store")
    found = ", ".join(f"{count:,} {label}" for label, count in given.items())
    _log.info("Labelled by decisions: %s. Drawn at random: %d more %s.", found, len(drawn), FINE)
    return [{"text": text, "label": label} for text, label in (labels | dict.fromkeys(drawn, FINE)).items()]


def _chosen(counts: Counter[str], named: list[str], name: str) -> list[str]:
    """The most common first."""
    wanted = named or [code for code in counts if is_shops_own(Subject(CONTENT, code))]
    chosen = [code for code, count in counts.most_common() if code in wanted and count >= _LEAST_ROWS]
    few = ", ".join(f"{counts[code]} with {code}" for code in wanted if code not in chosen)
    if not chosen or (named and few):
        raise InputError(
            f"a rule needs at least {_LEAST_ROWS} different reviews marked with its code, and {name} "
            f"has {few or 'none with a code of your own'}; mark more in `mmreview moderate`"
        )
    if few:
        _log.warning("Left out, as a code needs %d reviews: %s.", _LEAST_ROWS, few)
    return chosen


def _others(
    store: Store, decided: list[Decision], codes: list[str], marks: int
) -> tuple[list[str], list[str]]:
    """The words of reviews that were seen to lack the codes, and of random ones, for so many ``marks``.

    A decision without a mark clears a review only between its moderator's first and last marks by hand.
    """
    own = [one for one in decided if one.subject.can_mark and one.code in codes]
    marking = defaultdict[str, list[float]](list)
    for one in own:
        marking[one.moderator] += [one.time] * (one.grounds is None)
    spans = {moderator: (min(times), max(times)) for moderator, times in marking.items() if times}
    passed = {
        one.review for one in decided if (span := spans.get(one.moderator)) and span[0] <= one.time <= span[1]
    } - {one.review for one in own}
    cleared = passed | {one.review for one in own if one.verdict == "dismiss"}
    each = _OTHERS_A_MET_MARK if len(passed) >= _PASSED_A_MET_MARK * marks else _OTHERS_A_PICKED_MARK
    size = min(each * marks, _MOST_OTHERS)
    rest = [place.review for place in places_of(store, None) if place.review not in cleared]
    if len(rest) + len(cleared) < size:
        _log.warning("The store has under %d other reviews, so the rule may give its code too readily.", size)
    drawn = random.Random(0).sample(rest, min(len(rest), max(0, size - len(cleared))))

    def without_codes(reviews: list[int]) -> list[str]:
        """What a pattern or a rule has found may be right, until it is dismissed."""
        kept = [
            record.review
            for record in Records(store, [Place(review, 0) for review in reviews])
            if all(
                record.verdict_on([Subject(CONTENT, code)]) == "dismiss"
                for code in record.result.codes(CONTENT)
                if code in codes
            )
        ]
        return list(dict.fromkeys(_words(store, kept).values()))

    return without_codes(sorted(cleared)), without_codes(drawn)


def _words(store: Store, reviews: list[int]) -> dict[int, str]:
    """As the check reads them, for those that it can."""
    stock, found = stock_of(store), sorted(contents(store, reviews).items())
    cleaned = {
        review: stock.clean(Review(**{name: getattr(one, name) for name in WORDS})).words
        for review, one in found
    }
    return {review: words for review, words in cleaned.items() if 0 < len(words) <= MAX_TEXT_CHARACTERS}


def _unlike(labels: Mapping[str, str], drawn: list[str]) -> list[str]:
    """Nobody has looked at the drawn reviews. Those that deserve a code would teach a rule never to give it.

    Each is scored by a regression on character n-grams that was fitted without it, as is each marked one.
    """
    given = np.array([*labels.values(), *[FINE] * len(drawn)])
    features = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True).fit_transform(
        [*labels, *drawn]
    )
    kept = np.ones(len(given), bool)
    folds = KFold(_LEAST_ROWS, shuffle=True, random_state=0)
    for code in set(labels.values()) - {FINE}:
        scores = cross_val_predict(Ridge(), features, given == code, cv=folds)
        kept &= scores < np.quantile(scores[given == code], _LOOK_ALIKE)
    return [text for text, keep in zip(drawn, kept[len(labels) :], strict=True) if keep]
