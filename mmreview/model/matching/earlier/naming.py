"""What a text or photo may be said to be about. A reason names a thing only where these are sure of it."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ...evidence.detectors import Parts
from ..mentions import TAG_FEATURES
from .trades import REVIEW, SUBJECT, Placed, Trades

_SURE_TRADE = 0.75
_SURE_LABEL = 0.6  # the share of the evidence that one label must have
_PHOTO_SLACK = 0.012  # by how much some description may fit a photo better than its label does
_SYNONYM = 0.96  # the cosine from which two phrases name the same thing
_TEXT_SLACK = 0.05  # the same, for a whole text and a mention


def trusted(evidence: Tensor, labels: Placed, texts: Placed, is_dish: Tensor) -> Tensor:
    """``[N, K]``: mentions' evidence, discounted where the whole text is not of their label's trade.

    So fabric that "pills" is no medicine. A dish that was served keeps its evidence.
    """
    plausible = texts.trades / texts.trades.amax(-1, keepdim=True)
    fit = (labels.trades[evidence.argmax(-1)] * plausible).sum(-1)
    trust = torch.maximum((2 * fit * texts.certainty).clamp_max(1).square(), is_dish)[:, None]
    return trust * evidence / (1 + (1 - trust) * evidence.mean(-1, keepdim=True))


def sure_trade(trades: Trades, placed: Placed, labels: Placed, label: Tensor) -> Tensor:
    """``[N]``: the trade of a part's sure ``label``; else one that has no rival but its relatives; or -1."""
    probability, trade = placed.trades.max(-1)
    with_relatives = (placed.trades * ((trades.related + trades.related.T)[trade] > 0)).sum(
        -1
    ) * placed.certainty
    own = trade.where((probability > 0.5) & (with_relatives > _SURE_TRADE), -1)
    return own.where(label < 0, labels.trades.argmax(-1)[label])


def name_photos(trades: Trades, labels: Tensor, photos: Placed) -> Tensor:
    """``[N]``: a label that stands out, and is as good as the best description or its synonym; or -1."""
    likeness = photos.embeddings @ labels.T
    shown = trades.phrases[trades.kind != REVIEW]
    rival, description = (photos.embeddings @ shown.T).max(-1)
    share, label = (100 * likeness).softmax(-1).max(-1)
    is_synonym = (labels[label] * shown[description]).sum(-1) > _SYNONYM
    return label.where((share > _SURE_LABEL) & (is_synonym | (likeness.amax(-1) > rival - _PHOTO_SLACK)), -1)


def name_mentions(
    trades: Trades, labels: Tensor, text: Parts, evidence: Tensor, words: Placed, is_dish: Tensor
) -> Tensor:
    """``[N]``: the label of a mention that is a dish served, or what the whole text is about; or -1."""
    share, label = normalize(evidence, p=1, dim=-1).max(-1)
    rival = trades.likeness(words.embeddings)[:, trades.kind == SUBJECT].amax(-1)[text.rows]
    mentions = trades.focused(text.features[:, TAG_FEATURES:], prompted=True)
    fit = (trades.focused(words.embeddings, prompted=False)[text.rows] * mentions).sum(-1)
    is_label = (text.features[:, TAG_FEATURES:] * labels[label]).sum(-1) > 0.9
    is_subject = is_dish | (fit > rival - _TEXT_SLACK)
    return label.where((share > _SURE_LABEL) & (evidence.mean(-1) > 1) & is_label & is_subject, -1)
