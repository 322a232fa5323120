"""The ``kind`` names in saved models, and the classes that they stand for. A name is never reused."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from torch import nn

from .detectors import DegreeDetector, OddOneOutDetector
from .doc2vec import Doc2VecEncoder, WordsPreparer
from .encoders import Encoder, FeaturesEncoder, TextEncoder, VisionEncoder
from .errors import InputError
from .heads import KernelHead, LinearHead
from .mentions import MentionEncoder, SentencePreparer
from .preparers import PhotoPreparer, Preparer, TextPreparer, TimmPhotoPreparer, VectorPreparer
from .prototypes import MatchDetector, PrototypeHead
from .stars import OppositionDetector, RatingHead, RatingPreparer, TextEndsPreparer, VerdictHead
from .torchvision_encoder import TorchvisionEncoder

PREPARERS: dict[str, type[Preparer]] = {
    "photo": PhotoPreparer,
    "rating": RatingPreparer,
    "sentences": SentencePreparer,
    "text": TextPreparer,
    "text-ends": TextEndsPreparer,
    "timm-photo": TimmPhotoPreparer,
    "vector": VectorPreparer,
    "words": WordsPreparer,
}
ENCODERS: dict[str, type[Encoder]] = {
    "doc2vec": Doc2VecEncoder,
    "features": FeaturesEncoder,
    "mentions": MentionEncoder,
    "text": TextEncoder,
    "torchvision": TorchvisionEncoder,
    "vision": VisionEncoder,
}
HEADS: dict[str, Callable[[dict[str, Any], int, int], nn.Module]] = {
    "kernel": KernelHead,
    "linear": LinearHead,
    "prototypes": PrototypeHead,
    "rating": RatingHead,
    "verdict": VerdictHead,
}
DETECTORS: dict[str, Callable[[dict[str, Any]], nn.Module]] = {
    "degree": DegreeDetector,
    "match": MatchDetector,
    "odd-one-out": OddOneOutDetector,
    "opposition": OppositionDetector,
}

T = TypeVar("T")


def look_up(table: Mapping[str, T], spec: dict[str, Any]) -> T:
    if spec["kind"] not in table:
        raise InputError(f"This model has a part of the unknown kind {spec['kind']!r}; upgrade mmreview.")
    return table[spec["kind"]]
