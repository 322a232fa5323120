"""How often columns are found in layouts that the weights were not fitted on.

python recipes/columns.py
"""

import random
from collections import Counter

from fit.column_tables import Layout, Writer, draw_rows, read_layouts
from fit.columns import fit_weights, signed_views

from mmreview.data.columns.detection import detect
from mmreview.data.columns.fields import INPUT_COLUMNS, Column
from mmreview.data.columns.headings import column_key
from mmreview.data.columns.samples import take_samples
from mmreview.data.columns.weighing import Weights

FOLDS, TABLES = 3, 3
OUTCOMES = ("right", "named, but not taken", "missed", "wrong")


def outcomes(layout: Layout, weights: Weights, draw: random.Random, understood: bool) -> Counter[str]:
    """For each input that a drawn table has, or is taken to have."""
    write = Writer(layout.script, draw)
    names = [one.name if understood else write.word() + write.word() for one in layout.columns]
    rows = [dict(zip(names, cells, strict=True)) for cells in draw_rows(layout, draw)]
    samples, size = take_samples(rows, names)
    named = {column_key(name): Column(name) for name in names if column_key(name) in INPUT_COLUMNS}
    counts = Counter[str]()
    for role, choice in detect(samples, size, named, {}, weights).items():
        true = {name for name, one in zip(names, layout.columns, strict=True) if role in one.ranks}
        if choice.column is not None:
            counts[OUTCOMES[0 if choice.column.places[0][0] in true else 3]] += 1
        elif any(samples[name,].values for name in true):
            counts[OUTCOMES[1 if true & set(choice.others) else 2]] += 1
    return counts


def main() -> None:
    layouts, draw = read_layouts(), random.Random(0)
    counts = {True: Counter[str](), False: Counter[str]()}
    for fold in range(FOLDS):
        left_out = layouts[fold::FOLDS]
        weights = fit_weights(signed_views([one for one in layouts if one not in left_out]))
        for understood, count in counts.items():
            for layout in left_out * TABLES:
                count += outcomes(layout, weights, draw, understood)
    for understood, count in counts.items():
        shares = ", ".join(f"{count[name] / count.total():.1%} {name}" for name in OUTCOMES)
        print(f"{len(layouts)} layouts, {'with' if understood else 'without'} their headings: {shares}")


if __name__ == "__main__":
    main()
