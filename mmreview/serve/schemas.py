"""What the service takes and returns, and its limits. The OpenAPI document is made from these."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_BODY_BYTES = 50_000_000
MAX_HELD_BYTES = 8 * MAX_BODY_BYTES  # of all the requests that are not answered yet
MAX_VALUES = 100_000  # in a body; the most reviews and photos come to under 4,000
MAX_REVIEWS = 256
MAX_PHOTOS = 20
MAX_REQUEST_PHOTOS = 512
MAX_PIXELS = 65_000_000
MAX_REQUEST_PIXELS = 2_000_000_000

Status = Literal["conflictive", "consistent", "unverified", "error"]
HealthStatus = Literal["loading", "ready", "full", "store-failing"]
Score = Annotated[float, Field(ge=0, le=1)]
Name = str | int | float | None
Photos = Annotated[list[str], Field(max_length=MAX_PHOTOS)] | None


class PostedReview(BaseModel):
    """One review and its listing. Every key is optional."""

    model_config = ConfigDict(strict=True, extra="allow")

    id: Name = Field(None, description="Comes back in the result.")
    text: str | None = None
    title: str | None = None
    pros: str | None = Field(None, description="What was written in a form's box for likes.")
    cons: str | None = Field(None, description="What was written in its box for dislikes.")
    image: Photos = Field(
        None, description=f"Photo files in base64, of up to {MAX_PIXELS:,} pixels. Never a path or a URL."
    )
    rating: str | float | bool | None = Field(None, description="Such as 4, 8/10, or true for a thumbs up.")
    user: Name = None
    item: Name = None
    item_title: str | None = Field(None, description="What is sold.")
    item_image: Photos | str = Field(None, description="The listing's photo or photos, in base64.")
    item_category: str | None = None
    time: str | float | None = Field(None, description="Such as 2024-03-31T18:30Z, or seconds since 1970.")


class CheckRequest(BaseModel):
    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        json_schema_extra={"examples": [{"reviews": [{"text": "It broke after a day.", "rating": 5}]}]},
    )

    reviews: list[PostedReview] = Field(max_length=MAX_REVIEWS)

    @model_validator(mode="before")
    @classmethod
    def _has_few_keys(cls, body: object) -> object:
        """A fault for each unknown key would take far more room than the body."""
        if isinstance(body, dict) and len(body) > MAX_REVIEWS:
            raise ValueError("its only key is `reviews`")
        return body


class NoteAnswer(BaseModel):
    """A code that holds, but changes no status."""

    code: str
    reason: str
    photo: int | None = Field(description="The position in `image`, from 0, of the photo that it is about.")


class CheckAnswer(BaseModel):
    """One check's answer. `unverified` means that it cannot tell."""

    status: Status
    conflict: Score
    uncertainty: Score
    reason: str | None = Field(description="Given if the check flags the review.")
    photo: int | None = Field(description="The position in `image`, from 0, of the photo that it flags.")
    codes: list[str] = Field(description="Those of its flags, strongest first, and then those of its notes.")


class ReviewAnswer(BaseModel):
    id: str | None
    status: Status
    conflict: Score = Field(description="The review is conflictive if this is above one half.")
    flags: list[str] = Field(description="The checks that flag it, strongest first.")
    reason: str | None
    notes: list[NoteAnswer]
    error: str | None = Field(description="Why parts of it could not be used.")
    checks: dict[str, CheckAnswer]
    scale: tuple[float, float] | None = Field(
        description="The lowest and highest rating of the scale that its rating was taken to be on, if any."
    )
    ignored: list[str] = Field(description="Its keys that are no input column, and `time` if unreadable.")


class CheckResponse(BaseModel):
    results: list[ReviewAnswer] = Field(description="One for each review, in order.")
    version: str = Field(description="That of mmreview.")
    models: dict[str, dict[str, str]] = Field(
        description="By check, and by the role of each model that it uses, a hash of the model's weights."
    )


class Health(BaseModel):
    status: HealthStatus
    version: str
    checks: list[str]


class Refusal(BaseModel):
    """Why the whole request was refused."""

    detail: str
