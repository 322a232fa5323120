"""The methods that are compared. Each takes all seeds' splits and gives a predictor for each."""

from functools import partial
from itertools import combinations

import torch
from protocol import Predictor, Split, Verdicts
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn.functional import softplus

import mmreview


def fitted(split: Split, **options: str) -> Predictor:
    """A model from ``mmreview.fit_heads``."""
    features = {str(position): view for position, view in enumerate(split.train)}
    model = mmreview.fit_heads(features, split.train_targets, seed=split.seed, **options)

    @torch.no_grad()
    def predict(views: list[Tensor]) -> Verdicts:
        rows = torch.arange(len(views[0]))
        inputs = {name: {"rows": rows, "features": view} for name, view in zip(features, views, strict=True)}
        output = model(inputs, len(rows))
        return Verdicts(output.probabilities.argmax(-1), output.conflict, output.evidence, output.uncertainty)

    return predict


def ours(splits: list[Split]) -> list[Predictor]:
    return [fitted(split, fusion="auto") for split in splits]


def softmax(splits: list[Split]) -> list[Predictor]:
    """Logistic regression on the concatenated views."""

    def fit(split: Split) -> Predictor:
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        model.fit(torch.cat(split.train, 1).numpy(), split.train_targets.numpy())
        return lambda views: Verdicts(torch.from_numpy(model.predict(torch.cat(views, 1).numpy())))

    return [fit(split) for split in splits]


def published(splits: list[Split], *, fusion: str, gamma: float) -> list[Predictor]:
    """Linear softplus heads on the released code's schedule, as ``fit_heads(method="ecml")`` trains them.

    The seeds' models are trained side by side along a leading axis, which is about three times faster.
    """
    generator = torch.Generator().manual_seed(0)
    views = [torch.stack(view) for view in zip(*(split.train for split in splits), strict=True)]
    targets, classes = torch.stack([split.train_targets for split in splits]), splits[0].classes

    def start(inputs: int, dim: int) -> Tensor:
        values = torch.empty(len(splits), inputs, classes).uniform_(-1, 1, generator=generator)
        return (values / dim**0.5).requires_grad_()

    layers = [(start(view.shape[-1], view.shape[-1]), start(1, view.shape[-1])) for view in views]
    optimiser = torch.optim.Adam(sum(layers, ()), lr=0.003, weight_decay=1e-5, fused=True)

    def weigh(features: list[Tensor], seeds: int | slice) -> Tensor:
        pairs = zip(features, layers, strict=True)
        return torch.stack(
            [softplus(view @ weight[seeds] + bias[seeds]) for view, (weight, bias) in pairs], -2
        )

    for epoch in range(500):
        for batch in torch.randperm(targets.shape[1], generator=generator).split(200):
            evidence = weigh([view.index_select(1, batch) for view in views], slice(None))
            loss = mmreview.ecml_loss(
                evidence, targets[:, batch], fusion=fusion, gamma=gamma, kl_weight=min(1, epoch / 50)
            )
            optimiser.zero_grad()
            (loss * len(splits)).backward()
            optimiser.step()

    @torch.no_grad()
    def predict(seed: int, features: list[Tensor]) -> Verdicts:
        evidence = weigh(features, seed)
        opinions = map(mmreview.Opinion.from_evidence, evidence.unbind(1))
        degrees = torch.stack([mmreview.conflictive_degree(*pair) for pair in combinations(opinions, 2)])
        return Verdicts(mmreview.fuse(evidence, rule=fusion).argmax(-1), degrees.amax(0), evidence)

    return [partial(predict, seed) for seed in range(len(splits))]


CONTENDERS = {
    "Softmax": softmax,
    "TMC": partial(published, fusion="dempster", gamma=0),
    "ECML": partial(published, fusion="chain", gamma=1),
    "Ours": ours,
}
