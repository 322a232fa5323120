"""Registers the model and the task with transformers, and loads pipelines by name."""

import logging
from pathlib import Path
from typing import Any

import transformers
from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration import TASK, ConflictiveConfig
from .errors import InputError
from .modeling import ConflictiveModel
from .pipeline import ConflictivePipeline
from .presets import Labels
from .processing import ConflictiveProcessor
from .quiet import no_progress_bars
from .zero_shot import DEFAULT_MODEL

AutoConfig.register(ConflictiveConfig.model_type, ConflictiveConfig, exist_ok=True)
AutoModel.register(ConflictiveConfig, ConflictiveModel, exist_ok=True)
AutoProcessor.register(ConflictiveConfig, ConflictiveProcessor, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(
    TASK, ConflictivePipeline, pt_model=AutoModel, default={"model": DEFAULT_MODEL}, type="multimodal"
)

# Two warnings come with every load of the default model and mean nothing: its revision is pinned,
# and the token ids that they are about are unused defaults of SigLIP's config class.
logging.getLogger("transformers.pipelines").addFilter(
    lambda record: (
        not record.getMessage().startswith(f"No model was supplied, defaulted to {DEFAULT_MODEL[0]}")
    )
)
logging.getLogger("transformers.configuration_utils").addFilter(
    lambda record: "(between 0 and 31999), got 4940" not in record.getMessage()
)


def load_pipeline(
    model: str | Path | None = None,
    *,
    labels: Labels | None = None,
    fast: bool = False,
    device: str | None = None,
    dtype: str | None = None,
) -> ConflictivePipeline:
    """``transformers.pipeline`` for this task, with one-line errors and no progress bars for loading.

    Args:
        model: A saved folder, a Hub id, or a SigLIP model to use zero-shot. By default, SigLIP 2.
        labels: For a zero-shot model: a preset's name, a comma-separated list, a file or a list.
        fast: Trade a little accuracy for speed.
        device: Such as ``cpu``, ``cuda`` or ``mps``. By default, the first accelerator.
        dtype: The encoders' precision, such as ``bfloat16``. By default, float32.
    """
    options: dict[str, Any] = {"device": device, "dtype": dtype or "float32"}
    name = None if model is None else str(model)
    try:
        with no_progress_bars():
            return transformers.pipeline(TASK, model=name, candidate_labels=labels, fast=fast, **options)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"Can't load the model {name or DEFAULT_MODEL[0]!r}; give a saved folder or a Hub id. {cause}"
        ) from error
