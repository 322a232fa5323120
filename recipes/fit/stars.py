"""The stars check's heads, its blend of two readers, and the odds that a flag is upheld.

Each is fitted on what the earlier ones make of a language or a trade that they were not fitted on.
`stars_upheld.csv` names the tuning rows whose words went most against their stars. They are model-labelled.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from exports import real
from safetensors.numpy import save_file
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from sklearn.linear_model import LogisticRegression

import mmreview
from mmreview import Review
from mmreview.checks.cleaning.examples import listed
from mmreview.checks.embedding import embed_words
from mmreview.checks.rates import CAUTION, HIGHEST_RATE, LOWEST_RATE
from mmreview.checks.stars.adaptation import CLEAR_SIDE, Adaptation, Example
from mmreview.checks.stars.fitted import FITTED_FILE, Fitted
from mmreview.checks.stars.odds import flag_features, prior_odds
from mmreview.checks.stars.sentiment import (
    Tone,
    blend_features,
    box_features,
    classify,
    familiarity,
    head_odds,
    joined,
    read_tones,
)
from mmreview.recommend.reliability.anchors import NEGATIVE, POSITIVE

OUTPUT = FITTED_FILE
LANGUAGES = {"marketplace": "Indonesian", "goods-id": "Indonesian", "spam": "Vietnamese"}
READ_BY_BOTH = 150  # texts on each side of each group, for the blend
FAINT, PLAIN = 1, 2  # log odds
CURT, MISPLACED_EVERY = 60, 4  # characters, and rows
# Made-up complaints without a word of blame, as people write them under a photo. The encoder carries them
# over to its other languages.
SHOWING = """
    Look at what arrived | This is how it came | See for yourselves | Just look at this | Is that all?
    After one wash it looks like this | Two days old and look at it | And this is meant to be new?
    Is this a joke? | You must be kidding | I am speechless | No words | What is this supposed to be?
    Thanks for nothing | Lesson learnt | You call this a shop? | How can you sell this? | I give up
    Where is my order? | Still waiting | The picture says it all | Who packed this? | What was I thinking
"""
NOTHING = """
    Nothing | nothing | None | No | Nothing at all | Nothing really | Absolutely nothing | N/A | Not a thing
    I can't think of anything | There was none | Nichts | Keine | Rien | Aucun | Nada | Niente | Nimic | Niets
    Ничего | Нет | Yok | Hiçbir şey | Tidak ada | Không có | 没有 | 无 | 特になし | 없어요 | لا شيء
"""


def exports(data: Path) -> pd.DataFrame:
    """The tuning rows of every set. A ``group`` is left out together: a language, or an English trade."""
    sets = {
        name: real(data, name, "tune")
        for name in ("restaurants", "hotels", "fashion", "marketplace", "perfume")
    }
    sets["spam"] = real(data, "spam", "tune").query("label == 'review'")
    sets |= dict(list(pd.read_csv(data / "stars" / "tune.csv", keep_default_na=False).groupby("source")))
    sets["irony"] = pd.read_csv(data / "stars" / "readers.csv.gz", keep_default_na=False)[::4]
    rows = pd.concat([some.assign(set=name) for name, some in sets.items()], ignore_index=True)
    rows[["title", "text", "pros", "cons"]] = (
        rows[["title", "text", "pros", "cons"]].fillna("").map(str.strip)
    )
    rows["group"] = rows.language.fillna(rows.set.replace(LANGUAGES))
    rows["side"] = np.where(rows.set == "hotels", (rows.rating - 5.5) / 4.5, (rows.rating - 3) / 2)
    rows["review"] = [
        Review(row.text or None, row.title or None, pros=row.pros or None, cons=row.cons or None)
        for row in rows.itertuples()
    ]
    return rows[[bool(review.words) for review in rows.review]]


def verdicts(data: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Texts that are ``liked`` or not: reviews, boxes that side with their stars, and single sentences."""
    rows = rows.assign(liked=(rows.side > 0) != (rows.mismatch == 1))
    forms = rows[rows.set == "hotels"].query("side < -0.3 or side > 0.7")
    boxes = forms.assign(review=[Review(one.pros if one.liked else one.cons) for one in forms.itertuples()])
    sentences = pd.read_csv(data / "aspects" / "sentences.csv.gz").query(
        "split == 'tune' and trade == 'restaurants'"
    )
    sides = sentences.opinions.map(lambda found: "+".join({side for *_, side in json.loads(found)}))
    sentences = sentences.assign(liked=sides == "praise", review=sentences.text.map(Review))
    sentences = sentences[sides.isin(["praise", "complaint"])].groupby("language").head(900)
    sentences["group"] = sentences.language.map({"en": "restaurants", "es": "Spanish", "ru": "Russian"})
    made_up = pd.DataFrame({"review": map(Review, POSITIVE + NEGATIVE + listed(SHOWING)), "group": "made up"})
    made_up["liked"] = made_up.index < len(POSITIVE)
    texts = pd.concat(
        [rows.query("set != 'hotels' and side != 0"), boxes, sentences, made_up], ignore_index=True
    )
    words = texts.review.map(lambda review: review.words)
    return texts[words.str.contains(r"\w") & ~words.duplicated()]


def regression(features: np.ndarray, rows: pd.DataFrame, penalty: float, **options) -> np.ndarray:
    """The weights, then the bias. Both sides count alike, and a group by the root of its size."""
    sizes = rows.groupby("group").liked.transform("size")
    weights = np.sqrt(sizes) / rows.groupby(["group", "liked"]).liked.transform("size")
    model = LogisticRegression(C=1 / penalty, max_iter=1000, **options)
    model.fit(features, rows.liked, weights / weights.mean())
    return np.append(model.coef_[0], model.intercept_)


def heads(features: np.ndarray, rows: pd.DataFrame, groups: set[str], penalty: float) -> dict:
    """By the group that is left out, or None."""
    kept = {group: (rows.group != group).to_numpy() for group in (None, *groups)}
    return {group: regression(features[some], rows[some], penalty) for group, some in kept.items()}


def with_lone_boxes(forms: pd.DataFrame, head: np.ndarray, models: mmreview.Models) -> pd.DataFrame:
    """More of the rare rows that have just dislikes, a complaint in the box for likes, or "nothing"."""
    some = forms[~forms.liked & forms.cons.str.contains(r"\w")]
    odds = np.array(
        [head_odds(one, head, models) for one in embed_words(list(map(Review, some.cons)), models)]
    )
    alone, misplaced = some[some.cons.str.len() < CURT], some[odds < -PLAIN][::MISPLACED_EVERY]
    return pd.concat(
        [
            forms,
            alone.assign(review=[Review(cons=cons) for cons in alone.cons]),
            misplaced.assign(review=[Review(pros=cons) for cons in misplaced.cons]),
            pd.DataFrame(
                {"review": [Review(cons=one) for one in listed(NOTHING)], "liked": True, "group": "made up"}
            ),
            pd.DataFrame(
                {"review": [Review(pros=one) for one in listed(NOTHING)], "liked": False, "group": "made up"}
            ),
        ],
        ignore_index=True,
    )


def readers(data: Path, rows: pd.DataFrame, models: mmreview.Models) -> dict[str | None, Fitted]:
    """All but ``upheld``, by the group that the heads have not seen, or None."""
    texts, forms = verdicts(data, rows), rows.query("set == 'hotels' and abs(side) > 0.3")
    texts["vector"] = embed_words(list(texts.review), models)
    text = heads(np.stack(texts.vector), texts, {*rows.group, *texts.group}, 1)
    forms = with_lone_boxes(forms.assign(liked=forms.side > 0), text[None], models)
    boxes = heads(np.stack(box_features(list(forms.review), models)), forms, {*forms.group}, 0.3)

    some = texts[texts.set.notna()].groupby(["group", "liked"]).head(READ_BY_BOTH)
    quick = np.array([head_odds(one.vector, text[one.group], models) for one in some.itertuples()])
    careful = classify([joined(review) for review in some.review], models)
    familiar = np.array([familiarity(review.words, models) for review in some.review])
    blend = regression(blend_features(quick, careful, familiar), some, 0.01, fit_intercept=False)[:-1]
    return {group: Fitted(text[group], boxes.get(group, boxes[None]), blend, np.zeros(0)) for group in text}


def labels(rows: pd.DataFrame, against: np.ndarray) -> pd.Series:
    """Whether a flag would be upheld, if that is known. What hardly goes against its stars would not be."""
    read = rows.merge(pd.read_csv(Path(__file__).with_name("stars_upheld.csv")), how="left", on=["set", "id"])
    upheld = read.upheld.set_axis(rows.index)
    upheld = upheld.mask(upheld.isna() & (against <= FAINT), 0)
    upheld = upheld.mask(rows.against.notna(), 1.0 * (rows.against >= 3))
    guesses = rows.reader_stars.dropna().map(lambda stars: np.array(json.loads(stars)) - 3)
    upheld[guesses.index] = [float(np.mean(one * rows.side[row] < 0) > 0.5) for row, one in guesses.items()]
    mirrored = (rows.side.abs() == 1) & (against > 0)
    return upheld.mask(rows.mismatch == 1, np.where(mirrored, 1, np.nan))


def evidence(rows: pd.DataFrame, fitted: dict[str | None, Fitted], models: mmreview.Models) -> pd.DataFrame:
    """The rows that take a side, with ``example``, ``features`` and ``upheld``. A set is one export."""
    parts = []
    for group, some in rows.groupby("group"):
        tones = read_tones(list(some.review), list(some.side), models, fitted[group])
        parts.append(some.assign(tone=tones)[[isinstance(tone, Tone) for tone in tones]])
    sets = []
    for _, some in pd.concat(parts).groupby("set"):
        examples = list(map(Example, some.tone, some.side))
        sentiments = Adaptation(examples).sentiments(examples)
        upheld = labels(some, -np.sign(some.side) * sentiments)
        sets.append(
            some.assign(example=examples, features=list(flag_features(examples, sentiments)), upheld=upheld)
        )
    return pd.concat(sets).query(f"abs(side) >= {CLEAR_SIDE}")


def priors(rows: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """``[N]``: the log odds of a conflict that each row's export shows."""
    found = {
        name: prior_odds(list(some.example), np.stack(some.features) @ weights)
        for name, some in rows.groupby("set")
    }
    return np.array([found[row.set][row.side > 0] for row in rows.itertuples()])


def flag_weights(rows: pd.DataFrame) -> np.ndarray:
    """They are fitted beside each export's true rate of conflicts, then beside the rate that they find."""
    known = rows.upheld.notna().to_numpy()
    features, signs = np.stack(rows.features)[known], 2 * rows.upheld[known].to_numpy() - 1
    rates = rows.groupby([rows.set, rows.side > 0]).upheld.transform("mean").to_numpy()
    offsets = logit(rates.clip(LOWEST_RATE, HIGHEST_RATE))

    def loss(weights: np.ndarray) -> float:
        return 0.1 * weights @ weights - log_expit(signs * (features @ weights + offsets[known])).sum()

    for _ in range(2):
        weights = minimize(loss, np.zeros(features.shape[1])).x
        offsets = priors(rows, weights)
    return weights


def fit(data: Path, models: mmreview.Models) -> None:
    rows = exports(data)
    fitted = readers(data, rows, models)
    rows = evidence(rows, fitted, models)
    print("| Left out | Flags upheld | Flags | Conflicts |\n|---|---|---|---|")
    for name, some in rows.groupby("set"):
        weights = flag_weights(rows[rows.set != name])
        upheld = some.upheld.where(some.mismatch != 1)
        flags = upheld[np.stack(some.features) @ weights + priors(some, weights) > CAUTION]
        print(f"| {name} | {flags.sum():.0f} | {flags.count()} | {upheld.sum():.0f} |")
    whole = replace(fitted[None], upheld=flag_weights(rows))
    save_file({name: weights.astype(np.float32) for name, weights in vars(whole).items()}, OUTPUT)
