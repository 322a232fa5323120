"""Zero-shot evidence and conflict, from similarity in SigLIP's joint space.

The numbers that turn similarities into probabilities are in the specs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...encoders.preparers import Spec
from ...evidence.detectors import Finding, Parts, count_reviews, first_best, largest, pair_up
from ..mentions import FOOD, FOREIGN, PASSING


class Anchors(nn.Module):
    """Unit embeddings of the labels and of the topic's subjects and backgrounds, and one view's gate."""

    labels: Tensor
    subjects: Tensor
    backdrops: Tensor  # the backgrounds, by the name that they are saved under

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        for name, count in spec["counts"].items():
            self.register_buffer(name, torch.zeros(count, spec["width"]))

    def embeddings(self, features: Tensor) -> Tensor:
        """``[N, width]``, without the tag probabilities that a mention's features start with."""
        return nn.functional.normalize(features[:, -self.spec["width"] :], dim=-1)

    def plainness(self, features: Tensor) -> Tensor:
        """``[N]``: the probability of the one subject that a part is most like."""
        return (self.spec["sharpness"] * self.embeddings(features) @ self.subjects.T).softmax(-1).amax(-1)

    def relevance(self, features: Tensor) -> Tensor:
        """``[N]``: the probability that a part is about some subject, and doesn't just name it in passing."""
        passing = features[:, PASSING - FOOD] if "tags" in self.spec["gate"] else 0
        return self.subject(features) * (1 - passing)

    def subject(self, features: Tensor) -> Tensor:
        """``[N]``: the probability that a part names or shows some subject, and no background or blank."""
        gate, embeddings = self.spec["gate"], self.embeddings(features)
        label, subject, background = (
            (embeddings @ anchors.T).amax(-1) for anchors in (self.labels, self.subjects, self.backdrops)
        )
        logit = gate["margin"] * (torch.maximum(label, subject) - background) + gate["bias"]
        if "tags" not in gate:
            return logit.sigmoid()
        tags = features[:, : PASSING - FOOD]
        logit = logit + tags @ tags.new_tensor(gate["tags"])
        is_a_label = (gate["label_sharpness"] * (label - gate["label_similarity"])).sigmoid()
        return torch.maximum(logit.sigmoid(), is_a_label) * tags.any(-1)


class PrototypeHead(Anchors):
    """Evidence for the labels that a part resembles, in the amount that it is about any of them.

    A part that is irrelevant, or closer to a subject that no label covers, gives almost none.
    """

    def __init__(self, spec: Spec, dim: int, classes: int) -> None:
        super().__init__(spec)

    def forward(self, features: Tensor) -> Tensor:
        embeddings, coverage = self.embeddings(features), self.spec["coverage"]
        similarity, subjects = embeddings @ self.labels.T, embeddings @ self.subjects.T
        # 0 if a label fits as well as the best subject, 1 if no better than the average one.
        best = subjects.amax(-1)
        shortfall = (best - similarity.amax(-1)) / (best - subjects.mean(-1)).clamp_min(1e-6)
        covered = (coverage["sharpness"] * (coverage["shortfall"] - shortfall)).sigmoid()
        belief = self.spec["max_belief"] * self.relevance(features) * covered
        total = len(self.labels) * belief / (1 - belief)  # equation 5, solved for the evidence
        return total[:, None] * (self.spec["sharpness"] * similarity).softmax(-1)


class MatchDetector(nn.Module):
    """For a text view and a photo view: a photo is in conflict if it shows nothing that the text names.

    Unlike the conflictive degree, this sees differences inside a label and outside all labels.
    `ReviewDetector` uses it for dishes, and models of the kind ``match`` use it alone.
    """

    typical_photo: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.text, self.photo = Anchors(spec["text"]), Anchors(spec["photo"])
        self.register_buffer("typical_photo", torch.zeros(spec["photo"]["width"]))

    def measures(self, mentions: Tensor, photos: Tensor) -> Tensor:
        """``[P, 6]``: what the match of P pairs of a mention and a photo is judged by."""
        mentions, photos = self.text.embeddings(mentions), self.photo.embeddings(photos)
        named, shown = mentions @ self.text.subjects.T, photos @ self.photo.subjects.T
        said = (self.text.spec["sharpness"] * named).softmax(-1)
        seen = (self.photo.spec["sharpness"] * shown).softmax(-1)
        related = (self.spec["related_sharpness"] * named).softmax(-1)
        columns = [
            (mentions * photos).sum(-1),  # their cosine
            shown.amax(-1),  # how well the photo could be matched
            mentions @ self.typical_photo,  # how well the mention matches any photo, as "sauce" does
            (related * shown).sum(-1) - shown.mean(-1),  # how well the mention's neighbours match
            named.amax(-1),  # how plain a name the mention is
            # ECML's distance times certainty, over the topic's subjects
            (said - seen).abs().sum(-1) / 2 * said.amax(-1) * seen.amax(-1),
        ]
        return torch.stack(columns, -1)

    def match(self, mentions: Tensor, photos: Tensor) -> Tensor:
        """``[P]``: the probability that each photo shows its mention.

        SigLIP matches other languages more weakly than English. So a foreign mention may also match
        through the subjects nearest to it, at a cost in log odds that grows with their distance.
        """
        fitted, translation = self.spec["fitted"][self.spec["topic"]], self.spec["translation"]
        weights = photos.new_tensor(fitted["weights"])

        def probability(phrases: Tensor, cost: Tensor | float) -> Tensor:
            return (self.measures(phrases, photos) @ weights + fitted["bias"] - cost).sigmoid()

        own = best = probability(mentions, 0)
        nearest = (self.text.embeddings(mentions) @ self.text.subjects.T).topk(translation["candidates"])
        costs = translation["sharpness"] * (nearest.values[:, :1] - nearest.values)
        for subjects, cost in zip(nearest.indices.T, costs.T, strict=True):
            best = torch.maximum(best, probability(self.text.subjects[subjects], cost))
        return torch.lerp(own, best, mentions[:, FOREIGN - FOOD])

    def forward(self, views: Sequence[Parts], weights: Tensor | float = 1.0) -> list[Finding]:
        """``weights`` ``[N]`` says how far each mention may flag a photo. Any mention may clear one."""
        text, photos = views
        named, shown = weights * self.text.relevance(text.features), self.photo.relevance(photos.features)
        mention, photo = pair_up(text.rows, photos.rows)
        match = self.match(text.features[mention], photos.features[photo])

        # How far the text is about anything at all, and how far each mention accounts for each photo.
        # A mention in passing, as in "a burger joint", can clear a photo, although it flags none.
        size = count_reviews(views)
        claim = largest(named, text.rows, size)
        standing = (self.text.subject(text.features) / claim[text.rows].clamp_min(1e-9)).clamp_max(1)
        explained = largest(standing[mention] * match, photo, shown.shape[0])
        conflict = claim[photos.rows] * shown * (1 - explained)

        # The text's opinion rests on the mention that comes closest to the photo most in conflict.
        worst = first_best(conflict, photos.rows, size) & (shown > 0.5)
        closeness = largest(named[mention] * match * worst[photo], mention, named.shape[0])
        stands = first_best(torch.where(closeness > 0, 1 + closeness, named), text.rows, size)
        return [
            Finding(largest(conflict, photos.rows, size)[text.rows], named > 0.5, stands),
            Finding(conflict, shown > 0.5, torch.ones_like(worst)),
        ]
