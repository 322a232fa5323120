"""How the server treats its callers."""

import math
from dataclasses import dataclass

from mmreview.model.errors import InputError


@dataclass(frozen=True)
class Settings:
    """As `launch_server` describes them."""

    token: str | None
    max_queue: int
    timeout: float
    keep_alive: int

    def __post_init__(self) -> None:
        if self.max_queue < 1:
            raise InputError(f"the queue must hold at least 1 review, not {self.max_queue}")
        for name, seconds in (("timeout", self.timeout), ("keep-alive", self.keep_alive)):
            if not 0 < seconds < math.inf:
                raise InputError(f"the {name} must be a number of seconds above 0, not {seconds}")
