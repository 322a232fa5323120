"""The model card. It is made from the config alone, which holds none of the user's rows."""

import difflib
import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from huggingface_hub import ModelCardData

from mmreview.data.replacing import replacing
from mmreview.model.configuration import TASK, ConflictiveConfig
from mmreview.model.encoders.preparers import Spec

# Stands in a saved card's snippet until a push knows the repository's name.
MODEL_PLACEHOLDER = "path/to/this/model"
_THRESHOLD = re.compile(r"(?<=`conflict` is above the threshold, )[\d.e-]+(?=\. \|)")
_FIGURES = re.compile(r"(?m)^(?:\| [^|]+ \| [\d.e%-]+ \||Measured on .*)$")
# The lines of a card of 0.1.0 that today's lacks, and the reverse.
_RELEASED = re.compile(
    r"(?m)^(?:\| `\w+` \| .* two views had something to say.*|`docs/use/zero-shot\.md`\."
    r"|\*\*This model was not measured\*\*: .* threshold\.|mmreview's default model, .* reviews of"
    r"|\| `(?:foreign|own|same-shop)`[^|]+\| (?:0\.992|0\.9%|86\.7%|0\.844) \|)$"
)
_RELEASE_LACKED = re.compile(r"(?m)^(?:\| `(?:consistent|unverified)`|Nothing was measured).*")
_log = logging.getLogger(__name__)

_PACKAGES = '"transformers>=5.27.1,<6" torch torchvision timm pillow pi-heif sentencex truststore urllib3'
_CARD = """\
---
{metadata}
---

# A model that finds conflict in reviews

Each view of a review gets an opinion over the labels, with its own uncertainty. The model fuses the
opinions, and says whether they conflict and how far the result can be trusted. It was made with mmreview.

## Usage

The code is in this repository, and needs `pip install {packages}`.

```python
{imports}from transformers import pipeline

classify = pipeline(
    "{task}",
    model="{model}",
    trust_remote_code=True,
)
review = {{
{review}
}}
result = classify(review)
print(result["status"], result["label"], result["conflict"])
```

After `import mmreview`, leave out `trust_remote_code`. Any view may be missing from a review.

| Status | Meaning |
|---|---|
| `conflictive` | `conflict` is above the threshold, {threshold:.4g}. |
| `consistent` | The views were compared, and no conflict was found. |
| `unverified` | It cannot tell. |

## Views

{views}

The opinions are fused by the rule `{fusion}`.

## Labels

{labels}

## Measured results

{results}
{settings}
## Base models

{base_models}

## Limits

- A flag is a reason for a person to look, and no proof of fraud. Where few reviews are wrong, many flags are false.
- {missed}
- Results hold for data like that on which they were measured. Set the threshold on your own reviews with `mmreview calibrate`.
- The encoders' gaps in languages, cultures and subjects carry over.
"""  # noqa: E501
_MISSED = "A wrong photo of the same kind of thing, or a false review whose views agree, is usually missed."
_MISSED_BY_STARS = (
    "It compares verdicts, so it does not look for a photo of the wrong thing, and it misses false praise."
)

# The encoder and threshold that recipes/customer_photos.py measured.
# A test keeps the figures equal to the manual's.
_MEASURED_ENCODER, _MEASURED_THRESHOLD = "google/siglip2-base-patch16-224", 0.5
_ZERO_SHOT_RESULTS = f"""\
mmreview's default model, with the threshold {_MEASURED_THRESHOLD}, was measured on 330 English reviews of
musical instruments with their authors' photos (`own`), with one photo exchanged for another trade's
(`foreign`), and with another review's (`same-shop`). The sources and method are in mmreview's
`docs/results.md`.

| Measure | Value |
| --- | --- |
| `foreign`, AUROC | 0.990 |
| `own` rows flagged | 0.3% |
| `foreign` rows flagged | 85.8% |
| `same-shop`, AUROC | 0.843 |"""


def saved_card(folder: Path) -> str | None:
    """The folder's README, edited or not, if it began as a card of ours."""
    path = folder / "README.md"
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return text if text.startswith("---") and f"- {TASK}" in text else None


def write_card(config: ConflictiveConfig, folder: Path) -> None:
    """Bring the folder's README up to date, before its config is. One that is no card of ours is left."""
    path, card = folder / "README.md", model_card(config)
    if path.exists():
        if not saved_card(folder):
            return
        edited = path.read_text(encoding="utf-8", errors="surrogateescape")
        try:
            before = model_card(ConflictiveConfig.from_json_file(folder / "config.json"))
        except (OSError, ValueError, LookupError):
            before = "\n".join([card, *_FIGURES.findall(edited)])
        card = _with_edits(card, before, edited)
    with replacing(path) as file:
        file.write(card.encode(errors="surrogateescape"))


def _with_edits(card: str, before: str, edited: str) -> str:
    """The ``card``, with the lines that ``edited`` adds to ``before`` and without those that it took out."""
    threshold = _THRESHOLD.findall(card)[0]
    new, old, kept = (_THRESHOLD.sub(threshold, one).splitlines() for one in (card, before, edited))
    removed = set(old) - set(kept) - set(_RELEASE_LACKED.findall(before))
    stale = Counter(old) | Counter[str](_RELEASED.findall(edited))
    if "mmreview's default model" in edited:
        stale |= Counter(_ZERO_SHOT_RESULTS.splitlines())
    changes = difflib.SequenceMatcher(lambda line: not line.strip("|-` "), kept, new, False).get_opcodes()
    stale -= Counter(line for how, start, end, *_ in changes if how == "equal" for line in kept[start:end])
    lines, has_own = [], False
    for how, start, end, first, last in changes:
        own = []
        for line in kept[start:end] if how != "equal" else ():
            stale[line] -= 1
            own += [line] if stale[line] < 0 or not line else []
        if how == "equal" or not any(new[first:last]) or not removed >= set(filter(None, new[first:last])):
            lines += new[first:last]
        if any(own):
            lines, has_own = lines + own, True
    if has_own and sorted(new) != sorted(old):
        _log.warning("README.md keeps your own text; check that it fits the new model.")
    return "\n".join(lines) + "\n"


def model_card(config: ConflictiveConfig) -> str:
    """The README of a model with this `ConflictiveConfig`."""
    provenance = config.provenance
    bases = [name for name in provenance.get("base_models", []) if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)]
    # The Hub takes several base models for a merge of their weights, so those are named in the text alone.
    base = bases[0] if len(bases) == 1 else None
    metadata = ModelCardData(library_name="transformers", tags=["mmreview", TASK], base_model=base)
    has_photos = any(view["modality"] == "image" for view in config.views)
    views = [(view["name"], view["modality"], _encoder_name(view["encoder"])) for view in config.views]
    return _CARD.format(
        metadata=metadata.to_yaml(),
        packages=_PACKAGES,
        imports="from PIL import Image\n" if has_photos else "",
        task=TASK,
        model=MODEL_PLACEHOLDER,
        review="\n".join(f"    {json.dumps(view['name'])}: {_example(view)}" for view in config.views),
        threshold=config.threshold,
        views=_table(("View", "Modality", "Encoder"), views),
        fusion=config.fusion,
        labels=", ".join(map(_text, config.labels)),
        results=_zero_shot_results(config) or _results(provenance.get("metrics", {})),
        missed=_MISSED_BY_STARS if config.detector["kind"] == "opposition" else _MISSED,
        settings="".join(
            f"\n## {key.capitalize()}\n\n{_table(('Setting', 'Value'), list(_flattened(provenance[key])))}\n"
            for key in ("training", "calibration")
            if provenance.get(key)
        ),
        base_models="\n".join(f"- [{name}](https://huggingface.co/{name})" for name in bases)
        + ("\n\nTheir licences apply to their weights here." if bases else "None from the Hub."),
    )


def _encoder_name(spec: Spec) -> str:
    source = str(spec.get("source") or "")
    return source if re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source) else spec["kind"]  # never a full path


def _example(view: Spec) -> str:
    if view["modality"] == "image":
        return 'Image.new("RGB", (224, 224), "orange"),  # or a path, a URL, bytes, or a list of photos'
    if view["modality"] == "vector":
        return f"[0.0] * {view['encoder']['dim']},"
    if view["modality"] == "rating":
        return f"{view['encoder']['scale'][1]:g},"
    return '"Not what I expected.",'


def _zero_shot_results(config: ConflictiveConfig) -> str | None:
    bases = config.provenance.get("base_models", [])
    if config.detector["kind"] != "catalogue" or _MEASURED_ENCODER not in bases:
        return None
    if config.threshold == _MEASURED_THRESHOLD and config.labels == config.detector["presets"]["any"]:
        return _ZERO_SHOT_RESULTS
    caveat = "**This model was not measured**: it is the default one with another threshold or other labels."
    return f"{caveat}\n\n{_ZERO_SHOT_RESULTS}"


def _results(metrics: Mapping[str, object]) -> str:
    figures = list(_flattened({name: value for name, value in metrics.items() if name != "measured_on"}))
    if not figures:
        return "Nothing was measured with these labels and settings. `mmreview evaluate` does so."
    where = (
        f"Measured on {_text(metrics['measured_on']).rstrip('.')}.\n\n" if "measured_on" in metrics else ""
    )
    return where + _table(("Measure", "Value"), figures)


def _flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in values.items():
        name = prefix + str(key).replace("_", " ")
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{name}: ")
        elif value is not None:
            yield name, value


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(value: object) -> str:
    """A value that stays text in Markdown."""
    text = f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())
    return re.sub(r"([\\`*_\[\]<>|#&$~])", r"\\\1", text)
