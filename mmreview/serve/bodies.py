"""Judge a body as it arrives, since parsed JSON can take thirty times the room of its text."""

from fastapi import HTTPException

from mmreview.serve import schemas


def check_size(size: int) -> None:
    if size > schemas.MAX_BODY_BYTES:
        raise HTTPException(
            413, f"the body is over {schemas.MAX_BODY_BYTES:,} bytes; send fewer or smaller photos"
        )


class ValueCounter:
    """Counts the commas and opening brackets outside strings, one of which is before each value.

    Streaming parsers go over a long string again with every chunk, and a photo is one.
    """

    def __init__(self) -> None:
        self.count, self._in_string, self._escape = 0, False, b""

    def add(self, chunk: bytes) -> None:
        """Raises an HTTPException if the body can't be taken."""
        if b"\0" in chunk:  # as in UTF-16, which the parser would take, and where any byte may be a quote
            raise HTTPException(400, "the body is not JSON in UTF-8")
        plain = (self._escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.split(b'"')
        outside = b"".join(parts[self._in_string :: 2])
        self._in_string ^= len(parts) % 2 == 0
        self.count += sum(map(outside.count, b",[{"))
        if self.count > schemas.MAX_VALUES:
            raise HTTPException(
                422,
                f"the body has over {schemas.MAX_VALUES:,} JSON values; send at most {schemas.MAX_REVIEWS} "
                "reviews, without the keys that are no input column",
            )
