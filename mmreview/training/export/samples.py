"""Made-up inputs for each graph: first a batch to trace with, then some of other sizes to check with."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from mmreview.model.encoders.doc2vec import WordsPreparer
from mmreview.model.encoders.preparers import Preparer
from mmreview.model.matching.mentions import SentencePreparer
from mmreview.training.export.tracing import Tensors

# The first is split into a sentence that names nothing and a passage, and the second names a list.
_TEXTS = ("Lovely!", "We had fish and chips, and a salad.", "The guitar's strings broke.")


def encoder_batches(preparer: Preparer, modality: str) -> list[Tensors]:
    """The first batch has five parts or more."""
    parts: list[str] | list[Image.Image]
    if modality == "image":
        parts = [Image.radial_gradient("L").resize((64, 64 + 16 * n)).convert("RGB") for n in range(5)]
    elif isinstance(preparer, SentencePreparer):
        parts = [part for text in _TEXTS for part in preparer.split(text)] + ["Good soup.", "It is fine."]
    else:
        words = list(preparer.ids) if isinstance(preparer, WordsPreparer) else ["good", "soup"] * 8
        parts = [" ".join(words[:length]) for length in (3, 16, 2, 5, 9)]
    return [preparer.collate([preparer.read(part) for part in some]) for some in (parts, parts[:1])]


def judgement_batches(features: Sequence[Tensor], *, listings: bool) -> list[Tensors]:
    """Each view's features, shared among reviews in several ways. Views may be missing."""

    def batch(size: int, first_rows: list[int], other_rows: list[int]) -> Tensors:
        tensors = {"size": torch.tensor(size)}
        for position, samples in enumerate(features):
            rows = other_rows if position else first_rows
            tensors[f"rows_{position}"] = torch.tensor(rows, dtype=torch.long)
            tensors[f"features_{position}"] = samples[: len(rows)].clone()
            if listings:
                tensors[f"listing_{position}"] = torch.arange(len(rows)) == 3
        return tensors

    return [
        batch(4, [0, 1, 1, 1, 3], [0, 1, 1, 1]),
        batch(1, [0, 0, 0], [0, 0]),
        batch(3, [0, 1], [1, 2]),
        batch(2, [1], []),
        batch(1, [], [0]),
        batch(1, [], []),
    ]
