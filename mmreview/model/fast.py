from typing import Any


def speed_up(encoders: Any) -> Any:
    return encoders
