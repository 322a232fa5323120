"""Measure summaries: opinions against people's labels, and the main topics of real items.

    python recipes/summaries.py opinions DATA
    python recipes/summaries.py opinions DATA --without ru laptops    # fits the tagger again, without those
    python recipes/summaries.py topics DATA                           # writes results/summaries/topics.csv
    python recipes/summaries.py score LABELLED.csv

In that table, set `useful` to 1 where a shop could act on the topic, it is not the item's own name, most of
its reviews do speak of it, and no topic above it of the same item is the same subject. Otherwise set 0.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd
from exports import real
from fit import opinions as fitting
from fit.opinion_rows import Sentence, by_model, by_people
from scipy.stats import binomtest

import mmreview
from mmreview.summarize.marks import marks_of
from mmreview.summarize.records import ItemSummary
from mmreview.summarize.remarks import remarks_of
from mmreview.summarize.sentences import context_of
from mmreview.summarize.tagger import NEUTRAL, OVERALL, PRAISE, Tagger, shipped
from mmreview.summarize.topics import Topics

ITEMS, TOPICS, REVIEWS = 20, 5, 6
# The test items of each export that may be drawn: their column, and their fewest and most reviews.
DRAWN = {"fashion": ("item", 10, 100), "perfume": ("item", 1, 500), "hotels": ("item_title", 8, 100)}


def measure(sentences: Sequence[Sentence], tagger: Tagger, models: mmreview.Models) -> dict[str, str]:
    """As if they were one export, with a sentence for each review and no ratings."""
    tokens = fitting.encode(sentences, models)
    marks = [next(marks_of([one.text], [tokens[one.text]], tagger)) for one in sentences]
    pairs = zip(sentences, marks, strict=True)
    remarks = [list(remarks_of(one.text, some, context_of(one.box, 0), [], tagger)) for one, some in pairs]
    abouts = [one.about for some in remarks for one in some]
    topics = Topics(Counter(one for one in abouts if one.named), None, models)
    topic_of, counts = dict(zip(abouts, topics.of(abouts), strict=True)), Counter()
    for sentence, marked, some in zip(sentences, marks, remarks, strict=True):
        # The item itself is a target of restaurants, and none of laptops.
        named = [
            one for one in marked if one.named > 0.5 and (sentence.trade != "laptops" or one.overall < 0)
        ]
        found = {(one.start, one.end) for one in named}
        targets = {(one.start, one.end) for one in sentence.opinions if one.named}
        counts.update(found=len(found), targets=len(targets), same=len(found & targets))
        counted = [one for one in some if topic_of[one.about]]
        for label in (one for one in sentence.opinions if one.side != NEUTRAL):
            at = [one for one in counted if one.span[0] < label.end and one.span[1] > label.start]
            right, right_at = (
                any(one.praises == (label.side == PRAISE) for one in of) for of in (counted, at)
            )
            counts.update(labels=1, counted=bool(counted), right=right, at=bool(at), right_at=right_at)
            counts.update(overall=label.subjects == (OVERALL,))
    return {
        "Counted on its side": share(counts["right"], counts["labels"]),
        "Side right": share(counts["right"], counts["counted"]),
        "At its own words": share(counts["right_at"], counts["labels"]),
        "Side right there": share(counts["right_at"], counts["at"]),
        "Labels on the whole item": share(counts["overall"], counts["labels"]),
        "Targets' F1": f"{2 * counts['same'] / (counts['found'] + counts['targets']):.2f}",
    }


def opinions(data: Path, split: str, without: Sequence[str], models: mmreview.Models) -> None:
    if without:
        kept = [one for one in fitting.tuning_sentences(data) if not {one.language, one.trade} & {*without}]
        tagger = fitting.learn(kept, fitting.encode(kept, models))
    else:
        tagger = shipped()

    def name_of(one: Sentence) -> str:
        return f"{one.language} {one.trade}{'' if one.by_people else ', model-labelled'}"

    unseen = [one for one in by_model(data) if fitting.UNSEEN & {one.language, one.trade}]
    for name, some in groupby(sorted([*by_people(data, split), *unseen], key=name_of), name_of):
        print(
            name, *(f"  {what}: {one}" for what, one in measure(list(some), tagger, models).items()), sep="\n"
        )


def topics(data: Path, split: str, output: Path, models: mmreview.Models) -> None:
    rng, lines = random.Random(0), []
    for name, (column, fewest, most) in DRAWN.items():
        rows = real(data, name, split)
        counts = rows[column].value_counts()
        items = sorted(counts.index[counts.between(fewest, most)])
        rows = rows[rows[column].isin(rng.sample(items, min(ITEMS, len(items))))].reset_index(drop=True)
        summaries = mmreview.summarize_reviews(rows, output / f"{name}.html", models=models)
        words = rows.filter(["title", "text", "pros", "cons"]).agg(" | ".join, axis=1)
        for item in summaries.items.values():
            lines += [{"set": name} | line for line in main_topics(item, words, rng)]
    pd.DataFrame(lines).to_csv(output / "topics.csv", index=False)


def main_topics(item: ItemSummary, words: pd.Series, rng: random.Random) -> Iterator[dict[str, object]]:
    """Each with its quotations, and some of its reviews drawn at random."""
    said = defaultdict(list)
    for statement in (one for one in (*item.praise, *item.complaints) if one.has_topic):
        said[statement.topic].append(statement)
    heard = {topic: sorted({row for one in some for row in one.rows}) for topic, some in said.items()}
    for topic in sorted(heard, key=lambda topic: -len(heard[topic]))[:TOPICS]:
        drawn = rng.sample(heard[topic], min(REVIEWS, len(heard[topic])))
        yield {
            "item": item.item,
            "name": item.title,
            "topic": topic,
            "count": len(heard[topic]),
            "quotes": "\n".join(f"{'+' if one.praises else '-'} {one.quote}" for one in said[topic]),
            "reviews": "\n".join(words[row - 1] for row in drawn),
            "useful": None,
        }


def score(file: Path) -> None:
    labelled = pd.read_csv(file)
    if labelled.useful.isna().any():
        raise SystemExit(f"{file} has topics with nothing in `useful`")
    for name, some in [*labelled.groupby("set"), ("all", labelled)]:
        print(f"{name}, {some['item'].nunique()} items: {share(some.useful.sum(), len(some))}")


def share(hits: int, total: int) -> str:
    low, high = binomtest(int(hits), int(total)).proportion_ci(method="wilson")
    return f"{hits:.0f} of {total}, {hits / total:.1%} ({low:.0%} to {high:.0%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["opinions", "topics", "score"])
    parser.add_argument("path", type=Path, help="the folder of evaluation sets, or the labelled table")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--without", nargs="+", default=[], metavar="LANGUAGE_OR_TRADE")
    parser.add_argument("--dtype", help="the encoders' precision, such as bfloat16")
    parser.add_argument("--output", type=Path, default=Path("results/summaries"))
    arguments = parser.parse_args()
    models = mmreview.Models(dtype=arguments.dtype)
    if arguments.task == "opinions":
        opinions(arguments.path, arguments.split, arguments.without, models)
    elif arguments.task == "topics":
        arguments.output.mkdir(parents=True, exist_ok=True)
        topics(arguments.path, arguments.split, arguments.output, models)
    else:
        score(arguments.path)


if __name__ == "__main__":
    main()
