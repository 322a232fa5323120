"""Learns which terms recur in a view's texts, and their main axes. It sees no label."""

import zlib
from collections.abc import Iterable, Sequence

import regex
import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from ..errors import checked_text, is_missing
from .networks import Encoder
from .preparers import TextPreparer
from .spelling import SHAPES, Spelling, SpellingEncoder

_TRAITS = [
    regex.compile(one)
    for one in (r"(?s).", r"\s", r"\p{Lu}", r"\d", r"\p{P}", r"\p{S}", r"[^\0-~]", r"(.)(?=\1)")
]
_MAX_TEXTS, _MAX_CHARACTERS = 20_000, 2000
_MAX_TERMS = 16_384
_MAX_AXES = 384
_LEAST_TEXTS = (
    3  # that a term must be in. With fewer, a training text would seem better known than a new one.
)
_BUCKETS_A_TERM = 64  # so one unknown term in 64 is taken for a known one
_BATCH = 64


def learn_spelling(
    meaning: Encoder, preparer: TextPreparer, values: Iterable[object], seed: int
) -> SpellingEncoder:
    texts = list(
        dict.fromkeys(checked_text(str(text)[:_MAX_CHARACTERS]) for text in values if not is_missing(text))
    )
    texts = texts[:: 1 + len(texts) // _MAX_TEXTS]
    sizes = {"tokens": len(preparer.tokenizer), "buckets": 1, "slots": 1, "axes": 1}
    spelling = Spelling(sizes)
    spelling.traits, spelling.codes = _token_tables(preparer.tokenizer)

    (rows, terms), counts = _occurrences(spelling, preparer, texts).unique(dim=1, return_counts=True)
    terms, places, frequency = terms.unique(return_inverse=True, return_counts=True)
    kept = frequency.argsort(descending=True, stable=True)[:_MAX_TERMS]
    kept = kept[frequency[kept] >= _LEAST_TEXTS]
    sizes |= {"buckets": _BUCKETS_A_TERM * len(kept) + 1, "slots": len(kept) + 1}
    sizes["axes"] = max(1, min(_MAX_AXES, len(kept), len(texts)))
    buckets = (terms % sizes["buckets"]).numpy()
    spelling.slots = torch.zeros(sizes["buckets"], dtype=torch.int32)
    spelling.slots.numpy()[buckets[kept.numpy()[::-1]]] = range(len(kept), 0, -1)  # the commoner term wins
    spelling.frequency = torch.cat([frequency.new_zeros(1), frequency[kept]]).int()
    spelling.rarity = (1 + (len(texts) / spelling.frequency).log()).nan_to_num(0, 0)

    slots = spelling.slots[buckets][places].long()
    weights = counts.log1p() * spelling.rarity[slots]
    weights /= torch.zeros(len(texts)).index_add(0, rows, weights.square()).sqrt().clamp_min(1e-6)[rows]
    shape = (max(1, len(texts)), sizes["slots"])
    matrix = torch.sparse_coo_tensor(torch.stack([rows, slots]), weights, shape, check_invariants=True)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        spelling.axes = torch.svd_lowrank(matrix.coalesce(), q=sizes["axes"])[2].contiguous()

    spec = {
        "kind": "spelling",
        "dim": meaning.dim + SHAPES + sizes["axes"],
        "meaning": meaning.spec,
        "spelling": sizes,
    }
    source = {"source": meaning.spec["source"]} if "source" in meaning.spec else {}
    return SpellingEncoder(spec | source, meaning, spelling)


def _token_tables(tokenizer: PreTrainedTokenizerBase) -> tuple[Tensor, Tensor]:
    """Each token's traits and code. It is decoded after another, so that a word starts with a space."""
    first = tokenizer.tokenize("a")[:1]
    start = len(tokenizer.convert_tokens_to_string(first))
    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    pieces = [tokenizer.convert_tokens_to_string([*first, token or ""])[start:] for token in tokens]
    traits = torch.tensor([[len(trait.findall(piece)) for trait in _TRAITS] for piece in pieces])
    codes = torch.tensor([1 + zlib.crc32(piece.strip().casefold().encode()) // 4 for piece in pieces])
    codes[[number for number in tokenizer.all_special_ids if number != tokenizer.unk_token_id]] = 0
    return traits.clamp_max(255).byte(), codes.int()


def _occurrences(spelling: Spelling, preparer: TextPreparer, texts: Sequence[str]) -> Tensor:
    """``[2, M]``: the text and the number of each term that occurs."""
    found = [torch.zeros(2, 0, dtype=torch.long)]
    for start in range(0, len(texts), _BATCH):
        batch = preparer.collate(texts[start : start + _BATCH])
        terms = spelling.terms(batch["input_ids"], batch["attention_mask"]).flatten(1)
        rows = (start + batch["owners"])[:, None].expand_as(terms)
        found.append(torch.stack([rows[terms > 0], terms[terms > 0]]))
    return torch.cat(found, 1)
