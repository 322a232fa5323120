"""Tell a network by its weights, and not by the name or the folder that it was loaded from."""

import hashlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import nn

_SAMPLE = 4096  # of a matrix's numbers


def weights_of(network: "nn.Module") -> str:
    """A hash of signs, which every precision keeps and any training changes."""
    matrices = [one.flatten() for one in network.parameters() if one.dim() > 1]
    samples = (one[max(0, len(one) - _SAMPLE) // 2 :][:_SAMPLE] for one in matrices)
    return short_hash(b"".join(one.signbit().cpu().numpy().tobytes() for one in samples))


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
