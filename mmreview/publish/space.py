"""Publish the demo as a Space. It carries a copy of the package, which is on no package index."""

import contextlib
import importlib.metadata
import json
import logging
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import HfApi
from huggingface_hub.errors import HfHubHTTPError
from packaging.requirements import Requirement
from transformers import AutoConfig

from mmreview.model.encoders.linked_weights import LINKS_FILE
from mmreview.model.errors import InputError
from mmreview.model.loading import load_pipeline
from mmreview.model.matching.presets import resolve_labels
from mmreview.model.matching.zero_shot import check_model_type
from mmreview.model.repositories import create_repository
from mmreview.publish.hub import hub_client, hub_errors, replacement

_PACKAGE = Path(__file__).parent.parent
MAX_SPACE_BYTES = 1_000_000_000  # the Hub's limit
_log = logging.getLogger(__name__)


def push_space(
    repo_id: str,
    *,
    model: str | Path | None = None,
    labels: str | Sequence[str] | None = None,
    fast: bool = True,
    private: bool | None = True,
    token: str | None = None,
) -> str:
    """Publish the demo as a Space, and return its address.

    Args:
        model: A Hub id, which the Space downloads, or a saved folder, which it carries but for the weights
            that it can download. The model, ``labels`` and ``fast`` are as for ``load_pipeline``.
        private: Unless it is False, a new repository is private and a public one is refused.
        token: By default, that of ``hf auth login`` or ``HF_TOKEN``.
    """
    api = hub_client(token)
    model = None if model == "default" else model
    settings = {"model": model and str(model), "labels": labels and resolve_labels(labels), "fast": fast}
    downloaded = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        compiled = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(_PACKAGE / "publish" / "space_files", folder, ignore=compiled, dirs_exist_ok=True)
        shutil.copytree(_PACKAGE, folder / "mmreview", ignore=compiled)
        if model and Path(model).exists():
            # Saving it anew leaves behind whatever else the folder holds.
            pipeline = load_pipeline(model, labels=labels, device="cpu")
            pipeline.save_pretrained(folder / "model", link_weights=True)
            settings |= {"model": "model", "labels": None}
            if (links := folder / "model" / LINKS_FILE).exists():
                downloaded = [link["repo_id"] for link in json.loads(links.read_bytes())]
        elif model:
            _check_hub_model(str(model), bool(labels), token)
            downloaded = [str(model)]
        (folder / "space.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
        (folder / "requirements.txt").write_text("\n".join(_requirements()) + "\n", encoding="utf-8")
        _check_size(folder)
        with hub_errors(repo_id):
            closed = [name for name in dict.fromkeys(downloaded) if _needs_token(api, name)]
            repo_id = create_repository(api, repo_id, private=private, space=True)
            present = api.list_repo_files(repo_id, repo_type="space")
            operations = replacement(folder, present, ["mmreview/*", "model/*"])
            api.create_commit(repo_id, operations, repo_type="space", commit_message="Upload the demo")
    address = f"{api.endpoint}/spaces/{repo_id}"
    if closed:
        _log.warning(
            "The Space needs a token that may read %s; add one as the secret HF_TOKEN at %s/settings",
            *(" and ".join(closed), address),
        )
    return address


def _needs_token(api: HfApi, model: str) -> bool:
    with contextlib.suppress(HfHubHTTPError):
        facts = api.model_info(model)
        return bool(facts.private or facts.gated)
    return True


def _check_size(folder: Path) -> None:
    if (size := sum(path.stat().st_size for path in folder.rglob("*"))) > MAX_SPACE_BYTES:
        raise InputError(
            f"A Space holds {MAX_SPACE_BYTES / 1e9:g} GB, and this one would take {size / 1e9:.1f}; "
            "push the model first, with `mmreview push DIR OWNER/MODEL`, and give the Space that name."
        )


def _check_hub_model(name: str, relabelled: bool, token: str | None) -> None:
    """Refuse a model with which the Space would not start."""
    try:
        config = AutoConfig.from_pretrained(name, token=token, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"The model {name} is neither a folder nor on the Hub, or can't be read.") from error
    check_model_type(config)
    if relabelled and hasattr(config, "detector") and not config.is_zero_shot:
        raise InputError(f"The model {name} was trained, and takes no other labels; leave them out.")


def _requirements() -> list[str]:
    """The package's dependencies, without its extras."""
    return [
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, importlib.metadata.requires("mmreview") or [])
        if not needed.marker or needed.marker.evaluate({"extra": ""})
    ]
