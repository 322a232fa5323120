"""From the name of an encoder to a ready encoder and its preparer."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError
from transformers import AutoConfig, AutoImageProcessor, AutoTokenizer, PreTrainedModel
from transformers.utils import logging

from ..devices import checked_dtype
from ..errors import InputError, check_hub_reached, is_missing
from ..pinned import REVISIONS
from ..quiet import no_progress_bars
from .doc2vec_learning import learn_doc2vec
from .networks import (
    Encoder,
    FeaturesEncoder,
    TextEncoder,
    VisionEncoder,
    describe_network,
    network_class,
    without_dense_pooler,
)
from .preparers import (
    PhotoPreparer,
    Preparer,
    Spec,
    TextPreparer,
    TimmPhotoPreparer,
    VectorPreparer,
)
from .sentence_modules import read_sentence_modules
from .spelling_learning import learn_spelling
from .torchvision_weights import is_torchvision_name, load_torchvision

WITH_SPELLING = "+spelling"

_TWO_TOWERS = ("siglip", "clip")
_INPUTS = {"input_ids": "text", "pixel_values": "image"}
_LONGEST_WINDOW = 512


def encoder_modalities(name: str | Path) -> tuple[str, ...]:
    """What an encoder reads: ``text``, ``image`` or ``vector``. SigLIP and CLIP read the first two."""
    if name == "features":
        return ("vector",)
    if name == "doc2vec" or str(name).endswith(WITH_SPELLING):
        return ("text",)
    if is_torchvision_name(str(name).partition(":")[0]):
        return ("image",)
    with _loading(name):
        config = AutoConfig.from_pretrained(_checkpoint(name), **_origin(name))
        if config.model_type in _TWO_TOWERS:
            return ("text", "image")
        modality = _INPUTS.get(network_class(config).main_input_name)
    if modality is None:
        raise InputError(f"The {config.model_type} model {name} is no text or image encoder; name another.")
    return (modality,)


def load_encoder(
    name: str | Path,
    *,
    modality: str | None = None,
    values: Iterable[object] = (),
    seed: int = 0,
    dtype: str | None = None,
) -> tuple[Encoder, Preparer]:
    """An encoder on the CPU and in evaluation mode, and its preparer. No weights are left random.

    Args:
        name: A Hub id, a folder, a torchvision name with an optional ``:FILE`` of weights,
            ``doc2vec``, or ``features``. A default model is loaded at its pinned commit. A text model's
            name may end in ``+spelling``.
        modality: ``text``, ``image`` or ``vector``. Needed only to choose a tower of SigLIP or CLIP.
        values: The view's training values, for ``doc2vec`` and ``+spelling`` to learn from, and for
            ``features`` to measure.
        seed: For that learning.
        dtype: A network's precision. By default, ``float32``.
    """
    precision = checked_dtype(dtype)
    readable = encoder_modalities(name)
    if modality is None and len(readable) > 1:
        raise InputError(f"The encoder {name} reads both texts and images; say which the view holds.")
    if modality not in (None, *readable):
        raise InputError(f"The encoder {name} reads {' or '.join(readable)}, not {modality}; name another.")

    architecture, _, weights = str(name).partition(":")
    encoder: Encoder
    preparer: Preparer
    if name == "features":
        dim = _width(values)
        encoder = FeaturesEncoder({"kind": "features", "dim": dim})
        preparer = VectorPreparer({"kind": "vector", "dim": dim})
    elif name == "doc2vec":
        encoder, preparer = learn_doc2vec(values, seed)
    elif str(name).endswith(WITH_SPELLING):
        encoder, preparer = load_encoder(
            str(name).removesuffix(WITH_SPELLING), modality="text", values=values, dtype=dtype
        )
        if not isinstance(encoder, TextEncoder) or not isinstance(preparer, TextPreparer):
            raise InputError(f"{WITH_SPELLING} needs a model with a tokenizer; name one in place of {name}.")
        encoder = learn_spelling(encoder, preparer, values, seed)
    elif is_torchvision_name(architecture):
        encoder, preparer = load_torchvision(architecture, weights, precision)
    else:
        load = _load_text if (modality or readable[0]) == "text" else _load_vision
        with _loading(name):
            encoder, preparer = load(_checkpoint(name), precision)
    return encoder.eval(), preparer


def _checkpoint(name: str | Path) -> str:
    folder = Path(name).expanduser()
    return str(folder if folder.is_dir() else name)


def _origin(name: str | Path) -> dict[str, Any]:
    """Options for ``from_pretrained``: a default model's own commit, and no code from the repository."""
    return {"revision": REVISIONS.get(str(name), "main"), "trust_remote_code": False}


def _width(vectors: Iterable[Any]) -> int:
    for vector in vectors:
        try:
            if not is_missing(vector) and (
                size := np.size(json.loads(vector) if isinstance(vector, str) else vector)
            ):
                return size
        except ValueError as error:
            raise InputError(f"`features` needs lists of numbers, not {str(vector)[:40]!r}.") from error
    raise InputError("`features` needs a column of vectors, and this one is empty.")


@contextmanager
def _loading(name: str | Path) -> Iterator[None]:
    """One-line errors, and no report of the checkpoint's unused heads and towers."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with no_progress_bars():
            yield
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RuntimeError, ImportError, SafetensorError) as error:
        check_hub_reached(error, str(name))
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Can't load the encoder {str(name)!r}; give the Hub id or folder of a text or image model, "
            f"a torchvision name, doc2vec or features. {cause}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def _load_network(checkpoint: str, tower: str, dtype: torch.dtype) -> tuple[PreTrainedModel, Spec]:
    """The network, and the part of an encoder's spec that describes it."""
    config = AutoConfig.from_pretrained(checkpoint, **_origin(checkpoint))
    if config.model_type in _TWO_TOWERS:
        config = getattr(config, f"{tower}_config")
    if config.model_type == "timm_wrapper" and config.model_args:
        config.model_args.pop("num_classes", None)  # timm saves it, and the wrapper fails on it
    network, report = network_class(config).from_pretrained(
        checkpoint, config=config, dtype=dtype, output_loading_info=True, **_origin(checkpoint)
    )
    if missing := without_dense_pooler(network).state_dict().keys() & report["missing_keys"]:
        raise InputError(
            f"The checkpoint {checkpoint} lacks {len(missing)} of its weights, such as {min(missing)}, "
            "which would stay random; give a complete one."
        )
    source = {} if Path(checkpoint).is_dir() else {"source": checkpoint}
    return network, {"dim": 0, "network": describe_network(network), **source}


def _load_text(checkpoint: str, dtype: torch.dtype) -> tuple[Encoder, Preparer]:
    modules = read_sentence_modules(checkpoint)
    network, spec = _load_network(checkpoint, "text", dtype)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, **_origin(checkpoint))
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise InputError(f"The checkpoint {checkpoint} has no tokenizer; save one beside its weights.")
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token

    # RoBERTa and MPNet count positions from the padding token's id onwards.
    reserved = getattr(getattr(network, "embeddings", None), "padding_idx", -1) + 1
    positions = getattr(network.config, "max_position_embeddings", _LONGEST_WINDOW) - reserved
    length = min(positions, modules.max_length or min(tokenizer.model_max_length, _LONGEST_WINDOW))
    reading = {"kind": "text", "max_length": length, "lower_case": modules.lower_case}
    if network.config.model_type == "siglip_text_model":
        modules.pooling = ["siglip"]
        reading |= {"lower_case": True, "pad_to_max": True}
    elif network.config.model_type == "clip_text_model":
        modules.pooling = ["lasttoken"]

    encoder = TextEncoder(
        {"kind": "text", "pooling": modules.pooling, "layers": modules.layers, **spec}, network
    )
    encoder.layers.to(dtype).load_state_dict(modules.weights)
    return _measured(encoder, TextPreparer(reading, tokenizer), "a")


def _load_vision(checkpoint: str, dtype: torch.dtype) -> tuple[Encoder, Preparer]:
    network, spec = _load_network(checkpoint, "vision", dtype)
    image_processor = AutoImageProcessor.from_pretrained(checkpoint, **_origin(checkpoint))
    preparer = PhotoPreparer({"kind": "photo"}, image_processor)
    if network.config.model_type == "timm_wrapper":
        spec["network"].pop("pretrained_cfg", None)  # it can name the file that the weights came from
        transform = json.loads(json.dumps(image_processor.data_config))
        preparer = TimmPhotoPreparer({"kind": "timm-photo", "transform": transform})
    return _measured(VisionEncoder({"kind": "vision", **spec}, network), preparer, Image.new("RGB", (64, 64)))


@torch.no_grad()
def _measured(encoder: Encoder, preparer: Preparer, part: str | Image.Image) -> tuple[Encoder, Preparer]:
    """Run one part, which shows that the network works as an encoder and how wide its features are."""
    encoder.dim = encoder.spec["dim"] = encoder.eval()(**preparer.collate([preparer.read(part)])).shape[1]
    return encoder, preparer
