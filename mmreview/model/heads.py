"""Trained heads: features ``[N, dim]`` in, evidence ``[N, K]`` out, in float32."""

from typing import Any

from torch import Tensor, nn


class LinearHead(nn.Module):
    """One layer and softplus, as in ECML's released code."""

    def __init__(self, spec: dict[str, Any], dim: int, classes: int) -> None:
        super().__init__()
        self.layer = nn.Linear(dim, classes)

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.softplus(self.layer(features))
