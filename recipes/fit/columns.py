"""The weights that find an export's columns.

They are fitted to tables that are drawn from described layouts. Each table is also seen without some of its
columns, and with headings that mean nothing, so that content decides where a heading is not understood.
"""

import copy
import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

import mmreview
from fit.column_tables import Described, Layout, Mixer, Writer, draw_rows, read_layouts
from mmreview.data.columns.fields import INPUT_COLUMNS
from mmreview.data.columns.samples import Sample, take_samples
from mmreview.data.columns.signs import Signs, read_signs
from mmreview.data.columns.weighing import FITTED_FILE, Weights

OUTPUT = FITTED_FILE
DRAWS, NETWORKS, HIDDEN, STEPS, BATCH = 16, 6, 48, 3000, 48
LAYOUTS_A_WORD, WORD_DROPOUT, SIGN_DROPOUT = 3, 0.3, 0.1
# For each view of a table, the share of columns that go, and of headings that lose their meaning.
VIEWS = ((0, 0), (0.2, 0), (0.6, 0), (0.1, 0.25), (0.1, 1))


class View(NamedTuple):
    """A table's columns, each with its rank for every input that it is."""

    layout: Layout
    samples: list[Sample]
    ranks: list[dict[str, int]]
    rows: int


def views_of(layout: Layout, mixed: Layout, draw: random.Random) -> Iterator[View]:
    """Of one table, which is drawn from ``mixed``."""
    rows, write = draw_rows(mixed, draw), Writer(layout.script, draw)
    filled: list[tuple[Sample, Described]] = []
    for column, cells in zip(mixed.columns, zip(*rows, strict=True), strict=True):
        sample = take_samples([{column.name: cell} for cell in cells], [column.name])[0][column.name,]
        if sample.texts:
            filled.append((sample, column))
    for dropped, unknown in VIEWS:
        if kept := [(copy.copy(one), column) for one, column in filled if draw.random() >= dropped]:
            is_headless = unknown == 1 and draw.random() < 0.2
            for sample, _ in kept:
                if draw.random() < unknown:
                    words = (write.word() + write.word() for _ in range(draw.randint(1, 2)))
                    sample.keys = ("column" if is_headless else " ".join(words),)
            yield View(layout, [one for one, _ in kept], [one.ranks for _, one in kept], len(rows))


def signed_views(layouts: Sequence[Layout]) -> list[tuple[View, list[Signs]]]:
    mix = Mixer(layouts)
    draws = ((layout, random.Random(f"{layout.name} {n}")) for layout in layouts for n in range(DRAWS))
    views = (view for layout, draw in draws for view in views_of(layout, mix(layout, draw), draw))
    return [(view, read_signs(view.samples, view.rows)) for view in views]


def fit_weights(views: Sequence[tuple[View, list[Signs]]]) -> Weights:
    """A column is taken if its odds are high, so each true one must score high, and the best the highest."""
    layouts = {view.layout.name: view.layout for view, _ in views}.values()
    words = Counter(word for layout in layouts for word in layout.words)
    common = {f"word {word}" for word, count in words.items() if count >= LAYOUTS_A_WORD}
    met = {name for _, each in views for signs in each for name in signs}
    names = sorted(name for name in met if name in common or not name.startswith("word "))
    places = {name: place for place, name in enumerate(names)}
    columns = [column for view, each in views for column in zip(view.samples, view.ranks, each, strict=True)]
    inputs = np.zeros((len(columns), len(names)), np.float16)
    for row, (_, _, signs) in zip(inputs, columns, strict=True):
        known = signs.keys() & places.keys()
        row[[places[name] for name in known]] = [signs[name] for name in known]
    allowed = torch.tensor([[role in one.may_be for role in INPUT_COLUMNS] for one, _, _ in columns])
    ranks = torch.tensor([[own.get(role, 0) for role in INPUT_COLUMNS] for _, own, _ in columns]) * allowed
    tables = torch.arange(len(columns)).split([len(each) for _, each in views])
    is_word = torch.tensor([name.startswith("word ") for name in names])
    layers = [
        _fit_network(torch.from_numpy(inputs), is_word, allowed, ranks, tables, n) for n in range(NETWORKS)
    ]
    # Side by side, they are one network that gives their mean.
    hidden = torch.hstack([torch.vstack([first.weight.T, first.bias]) for first, _ in layers])
    odds = torch.vstack([*(last.weight.T for _, last in layers), sum(last.bias for _, last in layers)])
    return Weights(places, hidden.detach().numpy(), odds.detach().numpy() / NETWORKS)


def _fit_network(
    inputs: torch.Tensor,
    is_word: torch.Tensor,
    allowed: torch.Tensor,
    ranks: torch.Tensor,
    tables: Sequence[torch.Tensor],
    seed: int,
) -> tuple[nn.Linear, nn.Linear]:
    torch.manual_seed(seed)
    first, last = nn.Linear(inputs.shape[1], HIDDEN), nn.Linear(HIDDEN, ranks.shape[1])
    network = nn.Sequential(first, nn.ReLU(), nn.Dropout(0.1), last)
    kept = (torch.rand(4096, len(is_word)) >= SIGN_DROPOUT) / (1 - SIGN_DROPOUT)  # drawn once, for speed
    kept *= ~(is_word & (torch.rand(len(kept), 1) < WORD_DROPOUT))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=STEPS)
    for chosen in torch.randint(len(tables), (STEPS, BATCH)).tolist():
        rows = nn.utils.rnn.pad_sequence([tables[n] for n in chosen], batch_first=True, padding_value=-1)
        real = rows >= 0  # [tables, columns]
        signs = inputs[rows[real]].float()
        signs *= kept[torch.randint(len(kept), (len(signs),))]
        odds = torch.zeros(*rows.shape, ranks.shape[1]).index_put((real,), network(signs))
        may, rank = allowed[rows] & real[..., None], ranks[rows] * real[..., None]
        loss = nn.functional.binary_cross_entropy_with_logits(
            odds[may], (rank > 0)[may].float(), reduction="sum"
        )
        best = (rank > 0) & (rank == rank.where(rank > 0, 99).amin(1, keepdim=True))
        chances = odds.where(may, -1e4).log_softmax(1)
        loss -= (chances * best / best.sum(1, keepdim=True).clamp(1)).sum()
        optimiser.zero_grad()
        (loss / BATCH).backward()
        optimiser.step()
        schedule.step()
    return first, last


def save(weights: Weights) -> None:
    arrays = {name: np.ascontiguousarray(getattr(weights, name), np.float16) for name in ("hidden", "odds")}
    save_file(arrays, OUTPUT, {"signs": json.dumps(list(weights.signs), ensure_ascii=False)})


def fit(data: Path, models: "mmreview.Models") -> None:
    save(fit_weights(signed_views(read_layouts())))
