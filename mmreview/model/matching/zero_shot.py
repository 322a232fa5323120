"""Builds the zero-shot model from a pretrained SigLIP 2."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor
from transformers import (
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
    ProcessorMixin,
)

from ..configuration import ConflictiveConfig
from ..encoders.networks import Encoder, VisionEncoder, describe_network
from ..encoders.preparers import PhotoPreparer, Spec
from ..errors import InputError
from ..modeling import ConflictiveModel
from ..pinned import PHOTO_MODEL, REVISIONS, TEXT_MODEL
from ..processing import ConflictiveProcessor
from ..quiet import no_progress_bars
from ..signatures import weights_of
from .labelling import labelled
from .mentions import TAG_FEATURES
from .passages import PassageEncoder, PassagePreparer
from .presets import Labels

TAGGER_LAYERS, TAGGER_HIDDEN = 6, 128
TAGGER_WEIGHTS = Path(__file__).with_name("tagger.safetensors")  # from recipes/fit/tagger.py
WEIGHTS = Path(__file__).with_name("catalogue.safetensors")  # from recipes/fit/photos.py

_PROMPT = "a photo of"
# For `GlancingVisionTower`. The default checkpoint's registers are the positions whose embeddings are
# furthest from the sum of their row's and their column's.
_GLANCE = {"side": 7, "registers": [0, 1, 13, 14, 27, 28, 41, 55, 153, 167, 182, 183, 195]}


def load_tagger_network(
    dtype: torch.dtype, local_files_only: bool = False
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The lower layers of the small sentence encoder, and its tokenizer."""
    options = {"revision": REVISIONS[TEXT_MODEL], "local_files_only": local_files_only}
    with no_progress_bars():
        network = AutoModel.from_pretrained(TEXT_MODEL, dtype=dtype, **options)
    network.encoder.layer = network.encoder.layer[:TAGGER_LAYERS]
    network.config.num_hidden_layers = TAGGER_LAYERS
    return network, AutoTokenizer.from_pretrained(TEXT_MODEL, **options)


def check_model_type(config: PreTrainedConfig) -> None:
    if config.model_type not in ("siglip", ConflictiveConfig.model_type):
        raise InputError(
            f"{config.name_or_path} is no mmreview model and no fixed-resolution SigLIP 2; "
            "give one of those, or use it as an encoder of `mmreview train`."
        )


def wrap_siglip(
    siglip: PreTrainedModel, siglip_processor: ProcessorMixin, labels: Labels, local_files_only: bool
) -> tuple[ConflictiveModel, ConflictiveProcessor]:
    """The default model and its processor, around the two towers of its loaded SigLIP 2."""
    check_model_type(siglip.config)
    with safe_open(WEIGHTS, "pt") as file:
        weights, fitted = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
    if weights_of(siglip) != fitted["backbone"]:
        raise InputError(
            f"The zero-shot weights were fitted for {PHOTO_MODEL}, and {siglip.name_or_path} has others; "
            "use the default, or fit a model for this one with `recipes/refit.py DATA --model NAME`."
        )
    *encoders, processor = siglip_views(siglip, siglip_processor, local_files_only)
    detector = json.loads(fitted["detector"]) | {"glance": _GLANCE}
    return assemble(encoders, processor, detector, weights, labels), processor


def assemble(
    encoders: Sequence[Encoder],
    processor: ConflictiveProcessor,
    detector: Spec,
    weights: Mapping[str, Tensor],
    labels: Labels = "any",
) -> ConflictiveModel:
    """A zero-shot model from `siglip_views`, and the settings and weights of a detector fitted for them."""
    views = [
        {"name": name, "modality": name, "encoder": encoder.spec, "head": {"kind": "none"}}
        for name, encoder in zip(processor.preparers, encoders, strict=True)
    ]
    sources = [encoders[0].spec["source"]] if "source" in encoders[0].spec else []
    config = ConflictiveConfig(
        views=views, detector=detector, provenance={"base_models": [*sources, TEXT_MODEL]}
    )
    state = {f"detector.{name}": tensor.float() for name, tensor in weights.items()}
    return labelled(config, encoders, processor, labels, state)


def siglip_views(
    siglip: PreTrainedModel, siglip_processor: ProcessorMixin, local_files_only: bool = False
) -> tuple[PassageEncoder, VisionEncoder, ConflictiveProcessor]:
    """The encoders of the text and of the photos, and what prepares their inputs."""
    tokenizer = siglip_processor.tokenizer
    if not getattr(tokenizer, "is_fast", False):
        raise InputError(f"The tokenizer of {siglip.name_or_path} gives no offsets; use a SigLIP 2 model.")
    tokenizer.init_kwargs.pop("dtype", None)  # `pipeline()` leaves it there, and it can't be saved
    source = {} if Path(siglip.name_or_path).is_dir() else {"source": siglip.name_or_path}
    width = siglip.config.vision_config.hidden_size
    network, tagger_tokenizer = load_tagger_network(siglip.dtype, local_files_only)
    before = tokenizer(_PROMPT, add_special_tokens=False)["input_ids"]
    text_spec = {
        "kind": "passages",
        "dim": TAG_FEATURES + width,
        "network": describe_network(siglip.text_model),
        "tagger": describe_network(network),
        "tagger_hidden": TAGGER_HIDDEN,
        "prompt": {"before": before, "after": [tokenizer.eos_token_id], "pad": tokenizer.pad_token_id},
    }
    photo_spec = {"kind": "vision", "dim": width, "network": describe_network(siglip.vision_model)}
    text = PassageEncoder(text_spec | source, siglip.text_model, network)
    text.tagger.classifier.load_state_dict(load_file(TAGGER_WEIGHTS))
    text.tagger.to(siglip.device)

    room = siglip.config.text_config.max_position_embeddings - 1
    preparer = PassagePreparer({"kind": "passages", "length": room}, tagger_tokenizer, tokenizer)
    photos = PhotoPreparer({"kind": "photo"}, siglip_processor.image_processor)
    processor = ConflictiveProcessor({"text": preparer, "image": photos}, context=True, always_listed=True)
    return text.eval(), VisionEncoder(photo_spec | source, siglip.vision_model), processor
