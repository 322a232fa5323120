"""The zero-shot text view: find the things that a sentence names, and embed each beside photos.

A small multilingual encoder tags the words that name a food or another thing. Only those phrases
reach the large SigLIP text tower, so "Lovely staff" costs little and yields nothing, and each dish
of a list is compared on its own.
"""

import copy
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from ..encoders.networks import Encoder, build_network
from ..encoders.padding import like_lengths
from ..encoders.preparers import Preparer, Spec
from ..errors import checked_text
from .sentences import detach_particles, joints, normalise, split_at_marks, word_spans

# A word is one of the first three. It may also be not English, and may be said only in passing.
NOTHING, FOOD, THING, FOREIGN, PASSING = range(5)
TAGGER_INPUTS = ("input_ids", "attention_mask", "offsets", "words")
TAG_FEATURES = 4  # a mention's features start with its probabilities of FOOD to PASSING

_PHRASES_PER_STEP = 16
_PHRASES_KEPT = 20_000


def _overlap(spans: Tensor, others: Tensor) -> Tensor:
    """``[..., A, B]``: which character spans ``[..., A, 2]`` share text with which of ``[..., B, 2]``."""
    return (others[..., None, :, 0] < spans[..., 1:]) & (others[..., None, :, 1] > spans[..., :1])


class SentencePreparer(Preparer[str, str]):
    """A text's sentences, in lower case, as tokens for both the tagger and the SigLIP tower."""

    quoted = True

    def __init__(
        self, spec: Spec, tagger_tokenizer: PreTrainedTokenizerBase, tower_tokenizer: PreTrainedTokenizerBase
    ) -> None:
        super().__init__(spec)
        self.tokenizers = {"tagger": tagger_tokenizer, "tower": tower_tokenizer}

    @classmethod
    def from_folder(cls, spec: Spec, folder: Path) -> Preparer:
        return cls(spec, *(AutoTokenizer.from_pretrained(folder / name) for name in ("tagger", "tower")))

    def save(self, folder: Path) -> None:
        for name, tokenizer in self.tokenizers.items():
            tokenizer.save_pretrained(folder / name)

    def split(self, value: object) -> list[str]:
        return split_at_marks(checked_text(value))

    def digest(self, part: str) -> bytes:
        return part.encode()

    def read(self, part: str) -> str:
        return detach_particles(part, doubtful=True)

    def collate(self, parts: Sequence[str]) -> dict[str, Tensor]:
        sentences = [normalise(part) for part in parts]
        options = {
            "padding": True,
            "padding_side": "right",
            "return_offsets_mapping": True,
            "return_tensors": "pt",
        }
        tagged = self.tokenizers["tagger"](sentences, truncation=True, max_length=512, **options)
        tower = self.tokenizers["tower"](
            sentences, add_special_tokens=False, split_special_tokens=True, **options
        )
        spans = [word_spans(sentence) for sentence in sentences]
        listing = [
            joints([text[a:b] for a, b in words]) for text, words in zip(sentences, spans, strict=True)
        ]
        return {
            "input_ids": tagged["input_ids"],
            "attention_mask": tagged["attention_mask"],
            "offsets": tagged["offset_mapping"],
            "words": pad_sequence(
                [torch.tensor(words).long().view(-1, 2) for words in spans], batch_first=True
            ),
            "joints": pad_sequence([torch.tensor(flags).bool() for flags in listing], batch_first=True),
            "tower_ids": tower["input_ids"],
            "tower_offsets": tower["offset_mapping"],
        }


class Tagger(nn.Module):
    """Tags each word from its embedding, and from the states of itself, its neighbours and its sentence.

    The neighbours tell "coffee shop" from "coffee", and keep the words of "dim sum" together.
    """

    def __init__(self, network: PreTrainedModel, hidden: int) -> None:
        super().__init__()
        self.network = network
        self.classifier = nn.Sequential(
            nn.Linear(5 * network.config.hidden_size, hidden), nn.GELU(), nn.Linear(hidden, 5)
        ).to(network.dtype)

    def word_states(
        self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor, words: Tensor
    ) -> Tensor:
        """``[N, words, 5 * width]``. A word's vector is the mean over its tokens, and zero for padding."""
        layers = self.network(input_ids, attention_mask, output_hidden_states=True).hidden_states
        shares = _overlap(words, offsets).to(layers[0].dtype)
        shares = shares / shares.sum(-1, keepdim=True).clamp_min(1)
        embeddings, states = shares @ layers[0], shares @ layers[-1]
        around = nn.functional.pad(states, (0, 0, 1, 1))
        sentence = states.sum(1, keepdim=True) / (words[..., 1:] > 0).sum(1, keepdim=True).clamp_min(1)
        return torch.cat([embeddings, states, around[:, :-2], around[:, 2:], sentence.expand_as(states)], -1)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor, words: Tensor) -> Tensor:
        """``[N, words, 5]``: probabilities, all zero for padding."""
        logits = self.classifier(self.word_states(input_ids, attention_mask, offsets, words))
        kind, flags = logits.float().split(FOREIGN, -1)
        return torch.cat([kind.softmax(-1), flags.sigmoid()], -1) * (words[..., 1:] > 0)


class MentionEncoder(Encoder):
    """Gives each sentence one row for each phrase that names something: ``[N, M, dim]``, padded with zeros.

    A row is the phrase's tag probabilities followed by its unit-length SigLIP embedding.
    """

    _recent: dict[tuple[int, ...], Tensor] | None = None  # embeddings by their tokens

    def __init__(
        self, spec: Spec, tower: PreTrainedModel | None = None, tagger_network: PreTrainedModel | None = None
    ) -> None:
        super().__init__(spec)
        self.network = build_network(spec["network"]) if tower is None else tower
        tagger_network = build_network(spec["tagger"]) if tagger_network is None else tagger_network
        tagger_network.pooler = None
        self.tagger = Tagger(tagger_network, spec["tagger_hidden"])

    def frozen(self) -> "MentionEncoder":
        """Reviews name the same things again and again, so the twin keeps the latest embeddings."""
        twin = copy.copy(self)
        twin._recent = {} if self._recent is None else self._recent
        return twin

    def forward(self, tower_ids: Tensor, tower_offsets: Tensor, joints: Tensor, **tagged: Tensor) -> Tensor:
        tags, words = self._tag(**tagged).cpu(), tagged["words"].cpu()
        tower_ids, tower_offsets, joints = tower_ids.cpu(), tower_offsets.cpu(), joints.cpu()
        places, strengths, phrases = [], [], []
        for sentence, sentence_tags in enumerate(tags):
            for slot, run in enumerate(
                _phrases(sentence_tags[:, FOOD:FOREIGN].sum(-1) > 0.5, joints[sentence])
            ):
                inside = _overlap(words[sentence, run], tower_offsets[sentence]).any(0)
                places.append((sentence, slot))
                strengths.append(sentence_tags[run, FOOD:].mean(0))
                phrases.append(tuple(tower_ids[sentence, inside].tolist()))

        features = torch.zeros(len(tags), max((slot for _, slot in places), default=0) + 1, self.dim)
        if places:
            features[*zip(*places, strict=True)] = torch.cat([torch.stack(strengths), self.embed(phrases)], 1)
        return features.to(tagged["input_ids"].device)

    def _tag(self, input_ids: Tensor, attention_mask: Tensor, offsets: Tensor, words: Tensor) -> Tensor:
        """The tagger's result, from sentences of like length at a time."""
        counts = (words[..., 1] > 0).sum(1)
        tags = torch.zeros(*words.shape[:2], PASSING + 1, device=words.device)
        for rows, end in like_lengths(attention_mask.sum(1), words.is_cpu):
            tokens = (tensor[rows, :end] for tensor in (input_ids, attention_mask, offsets))
            count = counts[rows].max()
            tags[rows, :count] = self.tagger(*tokens, words[rows, :count])
        return tags

    def embed(self, phrases: Sequence[tuple[int, ...]], prompted: bool = True) -> Tensor:
        """``[len(phrases), width]`` on the CPU: unit embeddings of phrases, by default after "a photo of"."""
        before, after, pad = (self.spec["prompt"][key] for key in ("before", "after", "pad"))
        before = before if prompted else []
        # SigLIP reads its last position and has no mask: every text must be padded to the same length.
        length = self.network.config.max_position_embeddings
        room = length - len(before) - len(after)
        texts = [(*before, *phrase[:room], *after, *[pad] * room)[:length] for phrase in phrases]
        recent = {} if self._recent is None else self._recent
        known = {text: found for text in texts if (found := recent.get(text)) is not None}
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            ids = torch.tensor(new, device=self.network.device)
            step = _PHRASES_PER_STEP if ids.is_cpu else 32 * _PHRASES_PER_STEP
            embeddings = torch.cat([self.network(input_ids=batch).pooler_output for batch in ids.split(step)])
            known |= zip(new, map(torch.clone, normalize(embeddings.float().cpu(), dim=-1)), strict=True)
        if len(recent) > _PHRASES_KEPT:  # the common ones are soon back, and threads need no lock
            recent.clear()
        recent |= known
        return torch.stack([known[text] for text in texts])


def _phrases(naming: Tensor, joints: Tensor) -> list[list[int]]:
    """The words of each run that names something. "Fish and chips" may be one dish or two: both count."""
    runs = _runs(naming) + _runs(naming & ~joints)
    return [list(run) for run in dict.fromkeys(map(tuple, runs))]


def _runs(flags: Tensor) -> list[list[int]]:
    """The positions in each unbroken run of true values."""
    listed = flags.tolist()
    return [list(run) for flag, run in groupby(range(len(listed)), listed.__getitem__) if flag]
