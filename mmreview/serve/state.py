"""What the server is able to do at the moment. `/health` and the refusals both go by it."""

from dataclasses import dataclass

from fastapi import HTTPException

from mmreview.checks.weights import Role
from mmreview.serve import schemas
from mmreview.serve.batching import Batcher
from mmreview.serve.keeping import Keeper


def unavailable(why: str) -> HTTPException:
    return HTTPException(503, f"{why}; try again shortly", {"Retry-After": "1"})


@dataclass
class State:
    """Only the event loop's thread changes ``held``.

    Attributes:
        keeper: With a store, what keeps the reviews in it.
        models: As `Versions.weights`, or None while they are loading.
        held: The bytes of the requests that are not answered yet.
    """

    batcher: Batcher
    keeper: Keeper | None
    models: dict[str, dict[Role, str]] | None = None
    held: int = 0

    @property
    def status(self) -> schemas.HealthStatus:
        if self.models is None:
            return "loading"
        if self.keeper and not self.keeper.is_healthy:
            return "store-failing"
        return "full" if self._lacks(schemas.MAX_BODY_BYTES) or self.batcher.is_full else "ready"

    def check_queue(self) -> None:
        if self.models is None:
            raise unavailable("the models are loading")
        if self.batcher.is_full:
            raise unavailable("the queue is full")

    def check_room(self, size: int) -> None:
        if self._lacks(size):
            raise unavailable("too many large requests are waiting")

    def _lacks(self, size: int) -> bool:
        return self.held + size > schemas.MAX_HELD_BYTES
