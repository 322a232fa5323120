"""How a text is written, beside what it means. A sentence encoder is trained to overlook that.

All is read from the encoder's own tokens, so it needs no other preparer and no weights to download.
"""

import torch
from torch import Tensor, nn

from .networks import Encoder, Group, TextEncoder
from .preparers import Spec

TRAITS = 8  # that are counted in each token: its characters, the spaces among them, and six more kinds
SHAPES = 2 * (TRAITS + 8)
_PAIRING = 1_000_003
_LONG_WORD = 3  # tokens


class Spelling(nn.Module):
    """A text's shape, such as its length and its share of unknown words, and the terms that it uses.

    A term is a token or two in a row, in any case. Those that recurred in the training texts have a slot.
    Their TF-IDF weights are projected on their main axes (latent semantic analysis; Deerwester et al., 1990).
    """

    traits: Tensor
    codes: Tensor
    slots: Tensor
    frequency: Tensor
    rarity: Tensor
    axes: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.register_buffer("traits", torch.zeros(spec["tokens"], TRAITS, dtype=torch.uint8))
        self.register_buffer("codes", torch.zeros(spec["tokens"], dtype=torch.int32))  # 0 for a special token
        self.register_buffer(
            "slots", torch.zeros(spec["buckets"], dtype=torch.int32)
        )  # 0 for an unknown term
        self.register_buffer("frequency", torch.zeros(spec["slots"], dtype=torch.int32))
        self.register_buffer("rarity", torch.zeros(spec["slots"]))
        self.register_buffer("axes", torch.zeros(spec["slots"], spec["axes"]))

    def forward(self, input_ids: Tensor, attention_mask: Tensor, owners: Tensor) -> Tensor:
        """``[N, SHAPES + axes]``, from the arguments of `TextEncoder`."""
        terms = self.terms(input_ids, attention_mask)
        slots = self.slots[terms % self.slots.shape[0]].long() * (terms > 0)
        texts = (owners == torch.arange(owners.max().item() + 1, device=owners.device)[:, None]).float()
        present = (terms[..., :1] > 0).float()
        sums = texts @ (self._counts(input_ids, terms[..., 0], slots) * present).sum(1)
        shares = sums / (texts @ present.sum(1)).clamp_min(1)
        slots = slots.flatten(1)
        counts = sums.new_zeros(slots.shape[0], self.rarity.shape[0])
        counts = texts @ counts.scatter_add(1, slots, torch.ones_like(slots).float())
        weights = nn.functional.normalize(counts.log1p() * self.rarity.float(), dim=1)
        return torch.cat([sums.log1p(), shares.sqrt(), weights @ self.axes.float()], 1)

    def terms(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """``[W, L, 2]``: a number for each token, and for the pair that it starts. 0 where there is none."""
        codes = self.codes[input_ids].long() * attention_mask
        following = torch.cat([codes[:, 1:], codes[:, :1] * 0], 1)
        return torch.stack([codes, (codes * _PAIRING + following) * (codes > 0) * (following > 0)], -1)

    def _counts(self, input_ids: Tensor, codes: Tensor, slots: Tensor) -> Tensor:
        """``[W, L, SHAPES / 2]``: what each token adds to its text's shape."""
        traits = self.traits[input_ids].float() * (codes > 0)[..., None]
        words = traits[..., 1].cumsum(1)
        together = ((words[:, :, None] == words[:, None]) & (codes > 0)[:, None]).float()
        pieces = together.sum(-1, keepdim=True)
        copies = (codes[:, :, None] == codes[:, None]).float().sum(-1, keepdim=True)
        unknown, frequency = (slots == 0).float(), self.frequency[slots].float().log1p()
        letters = (together @ traits[..., :1]).log1p()
        return torch.cat(
            [traits, letters, pieces.log1p(), (pieces > _LONG_WORD).float(), 1 / copies, unknown, frequency],
            -1,
        )


class SpellingEncoder(Encoder):
    """The features of the text encoder ``spec["meaning"]``, and then those of `Spelling`."""

    def __init__(self, spec: Spec, meaning: Encoder | None = None, spelling: Spelling | None = None) -> None:
        super().__init__(spec)
        self.meaning = meaning or TextEncoder(spec["meaning"])
        self.spelling = spelling or Spelling(spec["spelling"])

    @property
    def groups(self) -> list[Group]:
        """The first mix suits labels of subjects, and the last those of manner, such as spam."""
        return [
            Group(self.meaning.dim, True, (1, 1, 1)),
            Group(SHAPES, False, (0.03, 0.2, 0.7)),
            Group(self.spelling.axes.shape[1], True, (0.3, 1, 1)),
        ]

    @property
    def costly(self) -> Encoder:
        return self.meaning

    def forward(self, input_ids: Tensor, attention_mask: Tensor, owners: Tensor) -> Tensor:
        tensors = {"input_ids": input_ids, "attention_mask": attention_mask, "owners": owners}
        return self.complete(self.meaning(**tensors), **tensors)

    def complete(self, features: Tensor, **tensors: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return torch.cat([features.float(), self.spelling(**tensors)], 1)
