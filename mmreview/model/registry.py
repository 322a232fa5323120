"""The ``kind`` names in saved models, and the classes that they stand for. A name is never reused."""

from collections.abc import Mapping
from typing import TypeVar

from torch import nn

from .encoders.doc2vec import Doc2VecEncoder, LetterRunsPreparer, WordsPreparer
from .encoders.networks import Encoder, FeaturesEncoder, TextEncoder, VisionEncoder
from .encoders.preparers import PhotoPreparer, Preparer, Spec, TextPreparer, TimmPhotoPreparer, VectorPreparer
from .encoders.spelling import SpellingEncoder
from .encoders.torchvision_encoder import TorchvisionEncoder
from .errors import InputError
from .evidence.detectors import DegreeDetector, OddOneOutDetector
from .evidence.heads import KernelHead, LinearHead
from .matching.detector import CatalogueDetector, NoHead
from .matching.earlier.prototypes import MatchDetector, PrototypeHead
from .matching.earlier.review_match import ReviewDetector
from .matching.mentions import MentionEncoder, SentencePreparer
from .matching.passages import PassageEncoder, PassagePreparer
from .stars import OppositionDetector, RatingHead, RatingPreparer, TextEndsPreparer, VerdictHead

PREPARERS: dict[str, type[Preparer]] = {
    "passages": PassagePreparer,
    "photo": PhotoPreparer,
    "rating": RatingPreparer,
    "sentences": SentencePreparer,
    "text": TextPreparer,
    "text-ends": TextEndsPreparer,
    "timm-photo": TimmPhotoPreparer,
    "vector": VectorPreparer,
    "whole-words": WordsPreparer,
    "words": LetterRunsPreparer,
}
ENCODERS: dict[str, type[Encoder]] = {
    "doc2vec": Doc2VecEncoder,
    "features": FeaturesEncoder,
    "mentions": MentionEncoder,
    "passages": PassageEncoder,
    "spelling": SpellingEncoder,
    "text": TextEncoder,
    "torchvision": TorchvisionEncoder,
    "vision": VisionEncoder,
}
HEADS: dict[str, type[nn.Module]] = {
    "kernel": KernelHead,
    "linear": LinearHead,
    "none": NoHead,
    "prototypes": PrototypeHead,
    "rating": RatingHead,
    "verdict": VerdictHead,
}
DETECTORS: dict[str, type[nn.Module]] = {
    "catalogue": CatalogueDetector,
    "degree": DegreeDetector,
    "match": MatchDetector,
    "odd-one-out": OddOneOutDetector,
    "opposition": OppositionDetector,
    "review-match": ReviewDetector,
}

T = TypeVar("T")


def look_up(table: Mapping[str, T], spec: Spec) -> T:
    if spec["kind"] not in table:
        raise InputError(f"This model has a part of the unknown kind {spec['kind']!r}; upgrade mmreview.")
    return table[spec["kind"]]
