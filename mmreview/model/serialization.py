"""Saving and pushing a model so that it is complete: weights, processor, code and card."""

import contextlib
import copy
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from huggingface_hub import CommitInfo, CommitOperationAdd, HfApi
from torch import Tensor
from transformers import PreTrainedConfig

from .configuration import FORMAT_VERSION, LINKED_FORMAT_VERSION, ConflictiveConfig
from .encoders.linked_weights import LINKS_FILE, Link, find_links, load_linked
from .encoders.preparers import VectorPreparer
from .errors import InputError
from .processing import ConflictiveProcessor
from .quiet import no_progress_bars
from .remote_code import Publisher, save_code
from .repositories import create_repository

Token = str | bool | None

_PUSH_OPTIONS = ("repo_id", "private", "token", "commit_message", "create_pr")
_ORIGIN_OPTIONS = ("revision", "subfolder", "token", "cache_dir", "local_files_only")


class Serializable:
    """Makes a model's ``save_pretrained`` and ``push_to_hub`` write all that `pipeline()` needs.

    Attributes:
        processor: Set by the pipeline that runs the model. Without it, the processor is taken from
            where the model was loaded.
    """

    config: ConflictiveConfig
    state_dict: Callable[[], dict[str, Tensor]]
    processor: ConflictiveProcessor | None = None
    _origin: dict[str, Any] | None = None
    _repositories: Sequence[str] = ()  # where its weights were loaded from

    @classmethod
    def register_for_auto_class(cls, auto_class: str = "AutoModel") -> None:
        """Saving always names and copies the code. transformers' own copying can't follow folders."""

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | Path | None, *args: Any, **kwargs: Any
    ) -> Self:
        links: list[Link] = []
        name = source = pretrained_model_name_or_path
        origin = {key: kwargs[key] for key in _ORIGIN_OPTIONS if key in kwargs}
        if name is not None:
            config = kwargs.get("config")
            if not isinstance(config, PreTrainedConfig):
                config = ConflictiveConfig.from_pretrained(config or name, **origin)
            if config.format_version == LINKED_FORMAT_VERSION:
                source, (weights, links) = None, load_linked(name, origin)
                kwargs |= {"config": config, "state_dict": weights}
        loaded = super().from_pretrained(source, *args, **kwargs)  # type: ignore[misc]
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if name is not None:
            model.config.format_version = FORMAT_VERSION  # in memory, every model is whole
            model.name_or_path = model.config.name_or_path = str(name)
            model._repositories = [*(link["repo_id"] for link in links), str(name)]
            place = Path(name).resolve() if Path(name).is_dir() else name
            model._origin = {"pretrained_model_name_or_path": place, **origin}
        return loaded

    def save_pretrained(
        self,
        save_directory: str | Path,
        is_main_process: bool = True,
        *,
        link_weights: bool = False,
        **kwargs: Any,
    ) -> None:
        """Write the weights, settings, processor, code and card. Edits to the folder's README are kept.

        With ``link_weights``, encoders' weights that are as they were downloaded from the Hub are named by
        their commit instead of copied. Loading then takes them from the Hub's cache, or downloads them.
        """
        folder = Path(save_directory)
        push = kwargs.pop("push_to_hub", False)
        push_options = {key: kwargs.pop(key) for key in _PUSH_OPTIONS if push and key in kwargs}
        if folder.is_file():
            raise InputError(f"{folder} is a file; name a folder to save the model in.")
        self._find_processor()  # before its files can be overwritten
        if is_main_process:
            self._save_card(folder)
        links = self._links() if link_weights else []
        if links:
            linked = {name for link in links for name in link["tensors"]}
            own = {name: tensor for name, tensor in self.state_dict().items() if name not in linked}
            kwargs |= {"state_dict": own, "max_shard_size": "1000GB"}
        # Under their original names, some encoders' weights are lost when Trainer resumes.
        kwargs.setdefault("save_original_format", False)
        with no_progress_bars():
            super().save_pretrained(folder, is_main_process, **kwargs)  # type: ignore[misc]
        if not is_main_process:
            return
        self._save_all_but_weights(folder, links)
        if push:
            self.push_to_hub(**{"repo_id": folder.name, **push_options})

    def _links(self) -> list[Link]:
        weights = {name: tensor for name, tensor in self.state_dict().items() if name.startswith("encoders.")}
        return find_links(weights, [*self.config.provenance.get("base_models", []), *self._repositories])

    def _save_all_but_weights(self, folder: Path, links: Sequence[Link] = ()) -> None:
        config = copy.deepcopy(self.config)
        (folder / LINKS_FILE).unlink(missing_ok=True)
        if links:
            config.format_version = LINKED_FORMAT_VERSION
            (folder / LINKS_FILE).write_text(json.dumps(links, indent=1) + "\n", encoding="utf-8")
        config.save_pretrained(folder)
        if (processor := self._find_processor()) is not None:
            processor.save_pretrained(folder)
        save_code(folder)

    def _save_card(self, folder: Path) -> None:
        """This comes before the config, as the old one tells what was edited."""
        folder.mkdir(parents=True, exist_ok=True)
        if Publisher.module is not None:
            Publisher.module.write_card(self.config, folder)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = True,
        token: Token = None,
        commit_message: str | None = None,
        commit_description: str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str = "50GB",
        tags: Sequence[str] | None = None,
        card: str | None = None,
    ) -> CommitInfo:
        """Publish a complete repository in one commit, and return the commit's information.

        The arguments are those of transformers, but only ``private=False`` pushes to a public repository.
        ``card`` is a README to use in place of the generated one.
        """
        if self._find_processor() is None:
            raise InputError("This model has no processor; push ConflictivePipeline(model, processor).")
        options: dict[str, Any] = {
            "commit_message": commit_message or "Upload the model",
            "commit_description": commit_description,
            "revision": revision,
            "create_pr": create_pr,
        }
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            if Publisher.module is not None:
                return Publisher.module.upload_model(
                    Path(folder), repo_id, private=private, token=token, tags=tags, card=card, **options
                )
            api = HfApi(token=token)
            repo_id = create_repository(api, repo_id, private=private)
            return api.create_commit(repo_id, additions(Path(folder)), **options)

    def _find_processor(self) -> ConflictiveProcessor | None:
        if self.processor is None and self._origin is not None:
            with contextlib.suppress(FileNotFoundError):
                self.processor = ConflictiveProcessor.from_pretrained(**self._origin)
        if self.processor is None and all(view["modality"] == "vector" for view in self.config.views):
            widths = {view["name"]: view["encoder"]["dim"] for view in self.config.views}
            return ConflictiveProcessor(
                {name: VectorPreparer({"kind": "vector", "dim": dim}) for name, dim in widths.items()}
            )
        return self.processor


def additions(folder: Path) -> list[CommitOperationAdd]:
    """A folder's files, for `create_commit`. With Xet, `upload_folder` may make several commits."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [CommitOperationAdd(path.relative_to(folder).as_posix(), path) for path in files]
