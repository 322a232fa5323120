"""Registers the model and the task with transformers, and loads pipelines by name."""

import logging
from pathlib import Path

import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration import TASK, ConflictiveConfig
from .devices import checked_device, checked_dtype
from .errors import InputError, check_hub_reached
from .matching.presets import PRESETS, Labels, resolve_labels
from .matching.zero_shot import check_model_type
from .modeling import ConflictiveModel
from .pinned import PHOTO_MODEL, REVISIONS
from .pipeline import ConflictivePipeline
from .processing import ConflictiveProcessor
from .quiet import no_progress_bars
from .swapping import finish_swap

AutoConfig.register(ConflictiveConfig.model_type, ConflictiveConfig, exist_ok=True)
AutoModel.register(ConflictiveConfig, ConflictiveModel, exist_ok=True)
AutoProcessor.register(ConflictiveConfig, ConflictiveProcessor, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(
    TASK,
    ConflictivePipeline,
    pt_model=AutoModel,
    default={"model": (PHOTO_MODEL, REVISIONS[PHOTO_MODEL])},
    type="multimodal",
)

# Two warnings come with every load of the default model and mean nothing: its revision is pinned,
# and the token ids that they are about are unused defaults of SigLIP's config class.
logging.getLogger("transformers.pipelines").addFilter(
    lambda record: not record.getMessage().startswith(f"No model was supplied, defaulted to {PHOTO_MODEL}")
)
logging.getLogger("transformers.configuration_utils").addFilter(
    lambda record: "(between 0 and 31999), got 4940" not in record.getMessage()
)


def load_pipeline(
    model: str | Path | None = None,
    *,
    labels: Labels | None = None,
    fast: bool = True,
    device: str | None = None,
    dtype: str | None = None,
) -> ConflictivePipeline:
    """``transformers.pipeline`` for this task, with one-line errors and no progress bars for loading.

    Args:
        model: A saved folder, a Hub id, or the default SigLIP 2. ``default`` is the same as none.
        labels: For a zero-shot model: a preset's name, a comma-separated list, a file or a list.
        fast: Whether a zero-shot model reads in stages, and looks closely only at reviews in doubt.
        device: Such as ``cpu``, ``cuda`` or ``mps``. By default, the first accelerator.
        dtype: The encoders' precision, such as ``bfloat16``. By default, float32.
    """
    name = None if model in (None, "default") else str(model)
    revision = REVISIONS.get(name) if name else None
    options = {"device": checked_device(device), "dtype": checked_dtype(dtype), "fast": fast}
    if labels is not None and not (isinstance(labels, str) and labels in PRESETS):
        labels = resolve_labels(labels)  # before anything is loaded
    try:
        if name is not None:
            finish_swap(name)
            check_model_type(AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False))
        with no_progress_bars():
            return transformers.pipeline(
                TASK, model=name, revision=revision, candidate_labels=labels, **options
            )
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        check_hub_reached(error, name or "The default model")
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"Can't load the model {name or PHOTO_MODEL!r}; give a saved folder or a Hub id. {cause}"
        ) from error
