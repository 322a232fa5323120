"""Fine-tuning of encoders and heads together, through ``transformers.Trainer`` and with ECML's whole loss."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    PrinterCallback,
    ProgressCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)
from transformers.trainer_pt_utils import get_length_grouped_indices

from mmreview.model.devices import checked_device
from mmreview.model.errors import InputError
from mmreview.model.evidence.losses import annealing_coefficient, ecml_loss
from mmreview.model.modeling import ConflictiveModel
from mmreview.model.processing import ConflictiveProcessor, Review
from mmreview.model.quiet import no_progress_bars

_HEAD_LEARNING_RATE = 1e-3
_STEPS_BETWEEN_CHECKPOINTS = 500
_RUN_FILE = "run.json"
_FORMAT_VERSION = 1


def finetune_model(
    model: ConflictiveModel,
    processor: ConflictiveProcessor,
    reviews: Sequence[Review],
    targets: Sequence[int] | Tensor,
    *,
    checkpoints: str | Path,
    resume: bool = False,
    epochs: int = 2,
    batch_size: int = 16,
    learning_rate: float = 3e-5,
    beta: float = 1.0,
    gamma: float = 1.0,
    kl_weight: float = 1.0,
    annealing_epochs: float = 1.0,
    seed: int = 0,
    device: str | None = None,
    dtype: str | None = None,
) -> None:
    """Train a float32 model's encoders and heads in place, and leave it in evaluation mode.

    Args:
        reviews: Readable reviews, which may lack views.
        targets: Each review's class id.
        checkpoints: The folder that keeps the state after each epoch and every 500 steps.
        resume: Go on from the last checkpoint, to the weights of a run that was never interrupted.
        batch_size: Reviews a step in each process.
        learning_rate: The encoders' peak rate.
        beta, gamma, kl_weight: As in `ecml_loss`. The last rises from 0 over ``annealing_epochs``.
        dtype: ``bfloat16`` or ``float16`` for mixed precision. The weights stay in float32.
    """
    if min(epochs, batch_size, learning_rate) <= 0:
        raise InputError("Fine-tuning needs epochs, a batch size and a learning rate above 0.")
    rows = [(review, int(target)) for review, target in zip(reviews, targets, strict=True)]
    loss = {"fusion": model.config.fusion, "beta": beta, "gamma": gamma}
    schedule = {"kl_weight": kl_weight, "annealing_epochs": annealing_epochs}
    arguments = TrainingArguments(
        str(checkpoints),
        num_train_epochs=epochs,
        per_device_train_batch_size=batch_size,
        learning_rate=learning_rate,
        warmup_steps=0.1,
        weight_decay=0.01,
        seed=seed % 2**32,
        save_steps=_STEPS_BETWEEN_CHECKPOINTS,
        save_total_limit=2,  # the newest may not be whole yet
        remove_unused_columns=False,
        ddp_find_unused_parameters=True,  # a batch may lack a view
        disable_tqdm=True,
        report_to="none",
        **_hardware(device, dtype),
    )
    arguments._n_gpu = min(arguments.n_gpu, 1)  # DataParallel would part a review from its views
    run: dict[str, object] = {
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "seed": seed,
    }
    run |= {"processes": arguments.world_size, **loss, **schedule}
    run |= {"views": _digest(model.config.views), "rows": _digest(_contents(rows, processor))}
    last = _starting_point(Path(checkpoints), run, resume)

    trainer = _EvidentialTrainer(
        loss,
        **schedule,
        model=model,
        args=arguments,
        train_dataset=rows,
        data_collator=partial(_collate, processor),
        callbacks=[_Progress, _Checkpoints(run)],
    )
    trainer.remove_callback(PrinterCallback)
    with no_progress_bars():
        trainer.train(resume_from_checkpoint=last)
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval().zero_grad()
    trainer.accelerator.end_training()
    del model.config.use_cache  # Trainer's addition


def _hardware(device: str | None, dtype: str | None) -> dict[str, bool]:
    index = (device or "").partition(":")[2]
    if index not in ("", "0"):
        raise InputError(f"Fine-tuning can't be sent to {device}; choose the GPU with CUDA_VISIBLE_DEVICES.")
    on_cpu = checked_device(device).type == "cpu"
    if on_cpu and dtype == "float16":
        raise InputError("Fine-tuning in float16 needs a GPU; use bfloat16 or float32.")
    return {"use_cpu": on_cpu, "bf16": dtype == "bfloat16", "fp16": dtype == "float16"}


def _collate(processor: ConflictiveProcessor, rows: list[tuple[Review, int]]) -> dict[str, object]:
    reviews, targets = zip(*rows, strict=True)
    return {**processor(reviews), "target": torch.tensor(targets)}


def _contents(rows: list[tuple[Review, int]], processor: ConflictiveProcessor) -> Iterator[int | list[str]]:
    for review, target in rows:
        yield target
        for name, preparer in processor.preparers.items():
            yield [preparer.digest(part).hex() for _, part in processor.split(review, name)]


def _digest(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(json.dumps(item, sort_keys=True).encode())
    return digest.hexdigest()


def _starting_point(folder: Path, run: dict[str, object], resume: bool) -> str | None:
    """The last whole checkpoint, which must be of this very run."""
    whole = [file.parent for file in folder.glob(f"checkpoint-*/{_RUN_FILE}")]
    if not resume:
        if whole:
            raise InputError(f"{folder} holds an unfinished run; go on with --resume, or delete it.")
        return None
    if not whole:
        raise InputError(f"There is no checkpoint in {folder} to resume from; leave out --resume.")
    last = max(whole, key=lambda checkpoint: int(checkpoint.name.partition("-")[2]))
    earlier = json.loads((last / _RUN_FILE).read_bytes())
    if changed := [key for key, value in run.items() if earlier.get(key) != value]:
        raise InputError(
            f"The run in {folder} differs in its {' and '.join(changed)}; repeat its command, or delete it."
        )
    return str(last)


class _Checkpoints(TrainerCallback):
    """Asks for a checkpoint after each epoch, and marks it as whole with the run's settings."""

    def __init__(self, run: dict[str, object]) -> None:
        self.run = {"format_version": _FORMAT_VERSION, **run}
        self.saved_step = 0

    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: object
    ) -> None:
        control.should_save = state.global_step != self.saved_step

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: object
    ) -> None:
        self.saved_step = state.global_step
        if args.should_save:
            marker = Path(args.output_dir, f"checkpoint-{state.global_step}", _RUN_FILE)
            marker.write_text(json.dumps(self.run), encoding="utf-8")


class _Progress(ProgressCallback):
    def on_log(self, *args: object, **kwargs: object) -> None:
        """Trainer's own would write to stdout, which is for results."""


class _LikeLengths(torch.utils.data.Sampler[int]):
    """Shuffles by seed and epoch, then batches texts of like length, which saves work on padding."""

    def __init__(self, reviews: Sequence[Review], batch_size: int, seed: int) -> None:
        self.lengths = [
            sum(len(value) for value in review.values() if isinstance(value, str)) for review in reviews
        ]
        self.batch_size, self.seed, self.epoch = batch_size, seed, 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed * 1000 + self.epoch)
        return iter(get_length_grouped_indices(self.lengths, self.batch_size, 8, generator))


class _EvidentialTrainer(Trainer):
    def __init__(
        self, loss: dict[str, Any], kl_weight: float, annealing_epochs: float, **options: object
    ) -> None:
        super().__init__(**options)
        self.loss, self.kl_weight, self.annealing_epochs = loss, kl_weight, annealing_epochs

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], **unused: object) -> Tensor:
        for layer in model.modules():  # a view may have one photo in a batch, which gives no statistics
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                layer.eval()
        output = model(views=inputs["views"], size=inputs["size"])
        kl_weight = self.kl_weight * annealing_coefficient(self.state.epoch, self.annealing_epochs)
        loss = ecml_loss(output.evidence, inputs["target"], output.present, kl_weight=kl_weight, **self.loss)
        if not loss.isfinite():
            raise InputError("Fine-tuning diverged; lower the learning rate.")
        return loss

    def create_optimizer(self, model: nn.Module | None = None) -> torch.optim.Optimizer:
        """Heads are small and learn at a higher rate than pretrained encoders can bear."""
        groups = [
            {"params": list(self.model.encoders.parameters()), "lr": self.args.learning_rate},
            {"params": list(self.model.heads.parameters()), "lr": _HEAD_LEARNING_RATE},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=self.args.weight_decay, fused=True)
        return self.optimizer

    def floating_point_ops(self, inputs: object) -> int:
        return 0  # Trainer's estimate expects one tensor of tokens

    def _get_train_sampler(self, train_dataset: object = None) -> _LikeLengths:
        reviews = [review for review, _ in self.train_dataset]
        return _LikeLengths(reviews, self.args.train_batch_size, self.args.seed)
