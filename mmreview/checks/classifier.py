"""A pretrained classifier that reads stars from words."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, BatchEncoding

from mmreview.checks.token_tables import keep_tables_on_disk
from mmreview.model.devices import checked_device, checked_dtype
from mmreview.model.encoders.padding import like_lengths
from mmreview.model.errors import InputError
from mmreview.model.extraction import fingerprint
from mmreview.model.fast.onednn import WideLinears
from mmreview.model.fast.threads import side_by_side
from mmreview.model.pinned import REVISIONS
from mmreview.model.quiet import no_progress_bars
from mmreview.model.signatures import weights_of

_WINDOW = 256
_NAMED_LABELS = {"very negative": 0, "negative": 1, "neutral": 2, "positive": 3, "very positive": 4}


class StarClassifier:
    """A sequence classifier whose labels run from worst to best, or are named negative, neutral and positive.

    Attributes:
        size: The number of labels.
        weights: As `Models.weights` gives them.
        fingerprint: What tells its results from any other model's.
    """

    def __init__(self, name: str, device: str | None, dtype: str | None) -> None:
        self._device, precision = checked_device(device), checked_dtype(dtype)
        try:
            with no_progress_bars():
                network, report = AutoModelForSequenceClassification.from_pretrained(
                    name, revision=REVISIONS.get(name), dtype=precision, output_loading_info=True
                )
                self._tokenizer = AutoTokenizer.from_pretrained(name, revision=REVISIONS.get(name))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"Can't load the stars model {name!r}. {cause}") from error
        self.size: int = network.config.num_labels
        if report["missing_keys"] or self.size < 2:
            raise InputError(f"The stars model {name!r} is no trained classifier of two or more labels.")
        labels = [network.config.id2label[place].lower() for place in range(self.size)]
        self._order = np.argsort([_NAMED_LABELS.get(label, 0) for label in labels], kind="stable")
        self._window = min(_WINDOW, getattr(network.config, "max_position_embeddings", _WINDOW) - 2)
        self.weights = weights_of(network)
        self._network = network.to(self._device).eval()
        self.fingerprint = fingerprint(network, [labels, self._window])
        keep_tables_on_disk(network)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """``[N, size]``: logits, worst label first. A long text's windows count by their length."""
        windows = self._tokenizer(
            list(texts), max_length=self._window, truncation=True, return_overflowing_tokens=True
        )
        tokens, owners = windows["input_ids"], np.array(windows["overflow_to_sample_mapping"])
        lengths = np.array([len(window) for window in tokens])
        sums = np.zeros((len(texts), self.size))
        batches = [rows for rows, _ in like_lengths(torch.from_numpy(lengths), self._device.type == "cpu")][
            ::-1
        ]
        inputs = (
            self._tokenizer.pad({"input_ids": [tokens[one] for one in batch]}, return_tensors="pt")
            for batch in batches
        )
        for batch, logits in zip(
            batches, side_by_side(self._run, inputs, len(batches), self._device), strict=True
        ):
            np.add.at(sums, owners[batch], logits * lengths[batch, None])
        return sums[:, self._order] / np.bincount(owners, lengths)[:, None]

    @torch.no_grad()
    def _run(self, inputs: BatchEncoding) -> np.ndarray:
        with WideLinears():
            return self._network(**inputs.to(self._device)).logits.float().cpu().numpy()
