"""The network that marks the opinions of a sentence, with their sides and subjects.

It learns from people's labels in `aspects/`, and from the model-labelled sentences of `opinion_corpus/`.
"""

import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

import mmreview
from fit.opinion_rows import SUBJECTS, Sentence, by_model, by_people, written
from mmreview.summarize import tagger as tags
from mmreview.summarize.sentences import context_of, share_of_name
from mmreview.summarize.tagger import Tagger, Tokens, read_tokens

OUTPUT = tags.WEIGHTS
# Labelled, and never fitted on, so that they show how the network does where it has learnt nothing.
UNSEEN = {"tr", "fr", "nl", "instruments"}
EPOCHS, BATCH, RATE = 10, 32, 2e-3
_PLACES = {names[0]: place for place, names in enumerate(SUBJECTS)}


def tuning_sentences(data: Path) -> list[Sentence]:
    sentences = [*by_people(data, "tune"), *by_model(data), *written()]
    return [one for one in sentences if not UNSEEN & {one.language, one.trade}]


def encode(sentences: Sequence[Sentence], models: mmreview.Models) -> dict[str, Tokens]:
    texts = sorted({one.text for one in sentences}, key=len)
    read = (Tokens(offsets, states.bfloat16().clone()) for offsets, states in read_tokens(texts, models))
    return dict(zip(texts, read, strict=True))


def targets(sentence: Sentence, tokens: Tokens) -> tuple[Tensor, ...]:
    """By token: the tags, sides and subjects that it may have, its weight, and what `in_name` scales."""
    starts, ends = torch.from_numpy(tokens.offsets).T
    tag, side, subject = (torch.zeros(len(ends), len(some)) for some in (tags.TAGS, tags.SIDES, SUBJECTS))
    weight, in_name = torch.zeros(2, len(ends))
    tag[:, [tags.OUTSIDE, tags.WORDS, tags.IN_WORDS] if sentence.by_people else tags.OUTSIDE] = 1
    for one in sentence.opinions:
        if not len(own := ((starts < one.end) & (ends > one.start)).nonzero()[:, 0]):
            continue
        first, other = (tags.TARGET, tags.IN_TARGET) if one.named else (tags.WORDS, tags.IN_WORDS)
        tag[own] = 0
        tag[own[0], first] = tag[own[1:], other] = side[own, one.side] = 1
        subject[own[:, None], [_PLACES[name] for name in one.subjects]] = 1
        weight[own] = len(own) ** -0.5
        in_name[own] = (
            one.named * share_of_name(sentence.text[one.start : one.end], [sentence.listing]) ** 0.5
        )
    return tag, side, subject, weight, in_name


def surprise(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross entropy where any of several classes is right."""
    return logits.logsumexp(-1) - logits.masked_fill(allowed == 0, -1e4).logsumexp(-1)


def loss_of(tagger: Tagger, rows: Sequence[tuple[Sentence, Tensor, tuple[Tensor, ...]]]) -> Tensor:
    sentences, states, wanted = zip(*rows, strict=True)
    tag, side, subject, weight, in_name = (pad_sequence(part, True) for part in zip(*wanted, strict=True))
    with torch.autocast("cpu", torch.bfloat16):
        logits = tagger(pad_sequence(states, True), torch.tensor([len(one) for one in states]))
    tag_logits, side_logits, subject_logits = (one.float() for one in logits)
    # An export may lack the stars or the items' names, so each is known half the time.
    context = torch.tensor([context_of(one.box, one.stars) for one in sentences])
    context[:, -1] *= torch.randint(2, [len(rows)])
    side_logits += (context @ tagger.context)[:, None]
    subject_logits[..., _PLACES[tags.OVERALL]] += tagger.in_name * in_name * torch.randint(2, [len(rows), 1])
    of_opinions = weight * (surprise(side_logits, side) + surprise(subject_logits, subject))
    return (surprise(tag_logits, tag) * tag.any(-1) + of_opinions).sum() / BATCH


def learn(sentences: Sequence[Sentence], tokens: Mapping[str, Tokens]) -> Tagger:
    torch.manual_seed(0)
    rng, tagger = random.Random(0), Tagger(SUBJECTS)
    rows = [(one, tokens[one.text].states, targets(one, tokens[one.text])) for one in sentences]
    steps = EPOCHS * -(-len(rows) // BATCH)
    direct = [tagger.context, tagger.in_name]
    groups = [
        {"params": [one for part in tagger.children() for one in part.parameters()]},
        {"params": direct},
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, [RATE, 10 * RATE], steps, pct_start=0.1)
    for _ in range(EPOCHS):
        rows.sort(key=lambda row: len(row[1]) + 4 * rng.random())
        starts = range(0, len(rows), BATCH)
        for start in rng.sample(starts, len(starts)):
            optimizer.zero_grad()
            loss_of(tagger, rows[start : start + BATCH]).backward()
            torch.nn.utils.clip_grad_norm_(tagger.parameters(), 5)
            optimizer.step()
            schedule.step()
    return tagger.eval().requires_grad_(False)


def save(tagger: Tagger) -> None:
    weights = {name: one.half() for name, one in tagger.state_dict().items()}
    save_file(weights, OUTPUT, {"subjects": json.dumps(SUBJECTS)})


def fit(data: Path, models: mmreview.Models) -> None:
    sentences = tuning_sentences(data)
    save(learn(sentences, encode(sentences, models)))
