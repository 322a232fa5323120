"""The embeddings of the presets' labels, subjects and backgrounds.

They stand in for those of the default precision, so they are always made in float32.
"""

from pathlib import Path

import torch
from safetensors.torch import save_file

import mmreview
from fit.siglip import Towers
from mmreview.model.matching.labelling import PRESET_EMBEDDINGS
from mmreview.model.matching.presets import TOPICS

OUTPUT = PRESET_EMBEDDINGS


@torch.no_grad()
def fit(data: Path, models: mmreview.Models) -> None:
    towers = Towers()
    phrases = [phrase for topic in TOPICS.values() for phrase in topic.subjects + topic.backgrounds]
    keys, tokens = zip(*towers.embed.keyed(phrases), strict=True)
    vectors = towers.text.embed(tokens)
    save_file({key.hex(): row.clone() for key, row in zip(keys, vectors, strict=True)}, OUTPUT)
