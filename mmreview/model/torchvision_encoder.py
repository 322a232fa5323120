"""torchvision's ImageNet classifiers as encoders, such as GoogLeNet (1024-d) and VGG19 (4096-d)."""

import pickle
from pathlib import Path
from typing import Any

import torch
import torchvision
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import BitImageProcessor

from .encoders import Encoder
from .errors import InputError
from .preparers import PhotoPreparer

_FAMILIES = ("alexnet", "convnext", "efficientnet", "googlenet", "mobilenet", "resnet", "resnext", "vgg")
# torchvision turns `transform_input` on only when it loads the weights itself, and they need it.
_OPTIONS = {"googlenet": {"aux_logits": False, "transform_input": True, "init_weights": False}}


def is_torchvision_name(name: str) -> bool:
    return name.startswith(_FAMILIES) and name in torchvision.models.list_models(torchvision.models)


def _headless(architecture: str) -> tuple[nn.Module, str, int]:
    """A classifier without its last layer, and that layer's name and input width."""
    network = torchvision.models.get_model(architecture, weights=None, **_OPTIONS.get(architecture, {}))
    name, last = [(name, layer) for name, layer in network.named_modules() if isinstance(layer, nn.Linear)][
        -1
    ]
    network.set_submodule(name, nn.Identity())
    return network, name, last.in_features


class TorchvisionEncoder(Encoder):
    """The input of the last layer of the classifier ``spec["architecture"]``."""

    def __init__(self, spec: dict[str, Any], network: nn.Module | None = None) -> None:
        super().__init__(spec)
        self.network = _headless(spec["architecture"])[0] if network is None else network

    def forward(self, pixel_values: Tensor) -> Tensor:
        return self.network(pixel_values.to(next(self.network.parameters()).dtype))


def load_torchvision(architecture: str, file: str, dtype: torch.dtype) -> tuple[Encoder, PhotoPreparer]:
    """A classifier with the weights in ``file`` or, if that is empty, torchvision's published ones."""
    published = torchvision.models.get_model_weights(architecture).DEFAULT
    weights = _read(Path(file).expanduser()) if file else _download(architecture, published)
    with torch.device("meta"):
        network, last, dim = _headless(architecture)
    kept = {key: value for key, value in weights.items() if not key.startswith((f"{last}.", "aux"))}
    try:
        network.load_state_dict(kept, assign=True)
    except RuntimeError as error:
        raise InputError(
            f"The weights in {file} don't fit {architecture}; give the state dict of that torchvision model."
        ) from error

    recipe = published.transforms()
    image_processor = BitImageProcessor(  # resizes, crops the centre and normalises, as torchvision does
        size={"shortest_edge": recipe.resize_size[0]},
        crop_size=recipe.crop_size[0],
        resample={"bilinear": 2, "bicubic": 3}[recipe.interpolation.value],
        image_mean=recipe.mean,
        image_std=recipe.std,
    )
    spec = {"kind": "torchvision", "dim": dim, "architecture": architecture}
    return TorchvisionEncoder(spec, network.to(dtype)), PhotoPreparer({"kind": "photo"}, image_processor)


def _download(architecture: str, published: Any) -> dict[str, Tensor]:
    try:
        return published.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Can't download the weights of {architecture} ({error}); fetch {published.url} "
            f"and name the file, as in {architecture}:weights.pth."
        ) from error


def _read(file: Path) -> dict[str, Tensor]:
    if not file.is_file():
        raise InputError(f"There is no weights file {file}.")
    try:
        if file.suffix == ".safetensors":
            return load_file(file)
        return dict(torch.load(file, map_location="cpu", weights_only=True))
    except (EOFError, LookupError, RuntimeError, TypeError, SafetensorError, pickle.UnpicklingError) as error:
        raise InputError(
            f"Can't read the weights in {file}; give a state dict as .pth or .safetensors."
        ) from error
