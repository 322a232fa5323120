"""Learns a doc2vec encoder's word vectors, with gensim."""

from collections.abc import Iterable

import torch

from ..errors import InputError, checked_text, is_missing
from .doc2vec import NEGATIVES, NOISE_WORDS, Doc2VecEncoder, WordsPreparer

_DIM = 300
_GENSIM_MAX_WORDS = 10_000  # it drops the rest of a longer document


def learn_doc2vec(texts: Iterable[object], seed: int) -> tuple[Doc2VecEncoder, WordsPreparer]:
    """Learn from the words that occur at least twice in ``texts``."""
    try:
        from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    except ImportError as error:
        raise InputError("doc2vec needs gensim; run `pip install '.[doc2vec]'` in the checkout.") from error

    present = (checked_text(text) for text in texts if not is_missing(text))
    documents = [
        TaggedDocument(words[start : start + _GENSIM_MAX_WORDS], [tag])
        for tag, words in enumerate(map(WordsPreparer.words, present))
        for start in range(0, len(words), _GENSIM_MAX_WORDS)
    ]
    # A small corpus needs more passes. Only one worker gives the same vectors each time.
    epochs = min(200, max(20, 4_000_000 // (1 + sum(len(document.words) for document in documents))))
    model = Doc2Vec(dm=0, vector_size=_DIM, negative=NEGATIVES, min_count=2, workers=1, seed=seed % 2**32)
    if documents:
        model.build_vocab(documents)
    if len(model.wv) < 2:
        raise InputError("doc2vec found no words that recur in the texts; give more, or use another encoder.")
    model.train(documents, total_examples=len(documents), epochs=epochs)

    encoder = Doc2VecEncoder({"kind": "doc2vec", "dim": _DIM, "words": len(model.wv)})
    encoder.vectors = torch.from_numpy(model.syn1neg)
    # Evenly spaced quantiles of gensim's noise distribution stand in for its random draws.
    cumulative = torch.from_numpy(model.cum_table / model.cum_table[-1])
    encoder.noise = torch.searchsorted(cumulative, (torch.arange(NOISE_WORDS) + 0.5) / NOISE_WORDS)
    return encoder, WordsPreparer({"kind": "whole-words"}, model.wv.index_to_key)
