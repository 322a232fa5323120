"""Builds the zero-shot model from a pretrained SigLIP 2."""

import json
from pathlib import Path
from typing import cast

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
from ..encoders.networks import VisionEncoder, describe_network
from ..encoders.preparers import PhotoPreparer, Spec
from ..errors import InputError
from ..modeling import ConflictiveModel
from ..pinned import REVISIONS, TEXT_MODEL
from ..processing import ConflictiveProcessor
from ..quiet import no_progress_bars
from .labelling import PhraseEmbedder, labelled, topic_anchors
from .mentions import TAG_FEATURES
from .passages import PassageEncoder, PassagePreparer
from .presets import PRESETS, Labels, resolve_labels
from .trades import REVIEW, Descriptions

TAGGER_LAYERS, TAGGER_HIDDEN = 6, 128
TAGGER_WEIGHTS = Path(__file__).with_name("tagger.safetensors")  # from recipes/fit/tagger.py
MATCH_WEIGHTS = Path(__file__).with_name("match.json")  # from recipes/fit/match.py
TRADE_WEIGHTS = Path(__file__).with_name("trades.safetensors")  # from recipes/fit/trades.py
THRESHOLD = 0.6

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
    """A zero-shot model and its processor, around the two towers of a loaded SigLIP 2."""
    check_model_type(siglip.config)
    labels = resolve_labels(labels)
    text, photo, processor = siglip_views(siglip, siglip_processor, local_files_only)
    embed = PhraseEmbedder(text, cast(PassagePreparer, processor.preparers["text"]))
    detector, weights = _detector(embed, signature(siglip.vision_model))
    encoders = {"text": text, "image": photo}
    config = ConflictiveConfig(
        views=[{"name": view, "modality": view, "encoder": part.spec} for view, part in encoders.items()],
        detector=detector,
        threshold=THRESHOLD,
        provenance={"base_models": [*_source(siglip).values(), TEXT_MODEL]},
    )
    return labelled(config, list(encoders.values()), embed, labels, weights), processor


def siglip_views(
    siglip: PreTrainedModel, siglip_processor: ProcessorMixin, local_files_only: bool = False
) -> tuple[PassageEncoder, VisionEncoder, ConflictiveProcessor]:
    """The encoders of the text and of the photos, and what prepares their inputs."""
    tokenizer = siglip_processor.tokenizer
    if not getattr(tokenizer, "is_fast", False):
        raise InputError(f"The tokenizer of {siglip.name_or_path} gives no offsets; use a SigLIP 2 model.")
    tokenizer.init_kwargs.pop("dtype", None)  # `pipeline()` leaves it there, and it can't be saved
    source, width = _source(siglip), siglip.config.vision_config.hidden_size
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
    processor = ConflictiveProcessor({"text": preparer, "image": photos}, context=True)
    return text.eval(), VisionEncoder(photo_spec | source, siglip.vision_model), processor


def _source(siglip: PreTrainedModel) -> dict[str, str]:
    return {} if Path(siglip.name_or_path).is_dir() else {"source": siglip.name_or_path}


def signature(vision_tower: PreTrainedModel) -> Tensor:
    """A few weights, by which a checkpoint is known under any name and in any precision."""
    return vision_tower.post_layernorm.weight.detach()[:8].float().cpu()


def _detector(embed: PhraseEmbedder, checkpoint: Tensor) -> tuple[Spec, dict[str, Tensor]]:
    """The detector's settings and weights, but for those that depend on the labels."""
    fitted, descriptions = json.loads(MATCH_WEIGHTS.read_bytes()), Descriptions.read()
    with safe_open(TRADE_WEIGHTS, "pt") as file:
        shipped = {name: file.get_tensor(name).float() for name in file.keys()}  # noqa: SIM118
        is_current = file.metadata()["descriptions"] == descriptions.digest
    # What was measured on photos lies in one checkpoint's space. Others get weights that do without it.
    is_default = torch.allclose(checkpoint, torch.tensor(fitted["signature"]), rtol=0.01)
    phrases = shipped["phrases"] if is_default and is_current else embed_descriptions(descriptions, embed)
    trades = descriptions.buffers(phrases)
    if is_default:
        trades |= {name: shipped[name] for name in ("mean_photo", "focus")}
    spec, weights = review_detector(embed, descriptions, trades, fitted, is_default)
    prefix = "default." if is_default else "other."
    odds = {name.replace(prefix, "odds."): shipped[name] for name in shipped if name.startswith(prefix)}
    return spec, weights | odds


def review_detector(
    embed: PhraseEmbedder,
    descriptions: Descriptions,
    trades: dict[str, Tensor],
    match: Spec,
    is_default: bool,
) -> tuple[Spec, dict[str, Tensor]]:
    """The same without the odds, from the state of `Trades` and the contents of ``match.json``."""
    dishes, anchors = dish_detector(embed)
    dishes["fitted"] = {"food": match["food" if is_default else "products"]}
    count, width = trades["phrases"].shape
    weights = {
        **{f"trades.{name}": tensor for name, tensor in trades.items()},
        **{f"dishes.{name}": tensor for name, tensor in anchors.items()},
        "dishes.typical_photo": torch.tensor(match["typical_photo"]) if is_default else torch.zeros(width),
    }
    shape = {"phrases": count, "width": width, "rank": trades["focus"].shape[1]}
    names = {"keys": descriptions.keys, "names": descriptions.names}
    spec = {"kind": "review-match", "trades": names | shape, "dishes": dishes}
    return spec | ({"glance": _GLANCE} if is_default else {}), weights


def dish_detector(embed: PhraseEmbedder) -> tuple[Spec, dict[str, Tensor]]:
    """The settings and weights of a `MatchDetector` for food, but for those that are fitted."""
    spec, anchors = topic_anchors("food", PRESETS["food"], embed)
    return spec | {"related_sharpness": 25, "translation": {"candidates": 3, "sharpness": 200}}, anchors


def embed_descriptions(descriptions: Descriptions, embed: PhraseEmbedder) -> Tensor:
    """``[phrases, width]``. What is sold or shown follows "a photo of", and what is said stands alone."""
    texts, _, kinds = zip(*descriptions.phrases, strict=True)
    said = torch.tensor(kinds) == REVIEW
    shown = embed([text for text, kind in zip(texts, kinds, strict=True) if kind != REVIEW])
    embeddings = shown.new_zeros(len(texts), shown.shape[1])
    embeddings[~said] = shown
    embeddings[said] = embed([text for text, kind in zip(texts, kinds, strict=True) if kind == REVIEW], False)
    return embeddings
