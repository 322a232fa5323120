"""Saving and pushing a model so that it is complete: weights, processor, code and card."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, ModelCard, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from transformers.dynamic_module_utils import custom_object_save

from .card import MODEL_PLACEHOLDER, model_card
from .configuration import TASK
from .errors import InputError
from .preparers import VectorPreparer
from .processing import ConflictiveProcessor
from .quiet import no_progress_bars

Token = str | bool | None

# What an earlier push may have left that would be loaded in place of, or beside, the new files.
_STALE_FILES = ("model*.safetensors", "model.safetensors.index.json", "view_*/*")
_PUSH_OPTIONS = ("repo_id", "private", "token", "commit_message", "create_pr")
_ORIGIN_OPTIONS = ("revision", "subfolder", "token", "cache_dir", "local_files_only")


class Publishable:
    """Makes a model's ``save_pretrained`` and ``push_to_hub`` write all that `pipeline()` needs.

    Attributes:
        processor: Set by the pipeline that runs the model. Without it, the processor is taken from
            where the model was loaded.
    """

    config: Any
    processor: Any = None
    _origin: dict[str, Any] | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        origin = {key: kwargs[key] for key in _ORIGIN_OPTIONS if key in kwargs}
        loaded = super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)  # type: ignore[misc]
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        if (name := pretrained_model_name_or_path) is not None:
            place = Path(name).resolve() if Path(name).is_dir() else name
            model._origin = {"pretrained_model_name_or_path": place, **origin}
        return loaded

    def save_pretrained(
        self, save_directory: str | Path, is_main_process: bool = True, **kwargs: Any
    ) -> None:
        """Write the weights, settings, processor, code and card. A README that is no card of ours is kept."""
        # Naming the pipeline here also has transformers fetch its file whenever it fetches the model's.
        from .pipeline import ConflictivePipeline

        folder = Path(save_directory)
        push = kwargs.pop("push_to_hub", False)
        push_options = {key: kwargs.pop(key) for key in _PUSH_OPTIONS if push and key in kwargs}
        if folder.is_file():
            raise InputError(f"{folder} is a file; name a folder to save the model in.")
        processor = self._find_processor()
        # Under their original names, some encoders' weights are lost when Trainer resumes.
        kwargs.setdefault("save_original_format", False)
        with no_progress_bars():
            super().save_pretrained(folder, is_main_process, **kwargs)  # type: ignore[misc]
        if not is_main_process:
            return
        if processor is not None:
            processor.save_pretrained(folder)
        for code in (type(self), ConflictivePipeline):
            custom_object_save(code, folder)
        if not (folder / "README.md").exists() or saved_card(folder):
            (folder / "README.md").write_text(model_card(self.config), encoding="utf-8")
        if push:
            self.push_to_hub(**{"repo_id": folder.name, **push_options})

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: Token = None,
        commit_message: str | None = None,
        commit_description: str | None = None,
        revision: str | None = None,
        create_pr: bool = False,
        max_shard_size: int | str = "50GB",
        tags: Sequence[str] | None = None,
        card: str | None = None,
    ) -> Any:
        """Publish a complete repository in one commit, and return the commit's information.

        The arguments are those of transformers. ``card`` is a README to use in place of the generated one.
        """
        if self._find_processor() is None:
            raise InputError("This model has no processor; push ConflictivePipeline(model, processor).")
        api = hub_client(token)
        with tempfile.TemporaryDirectory() as folder:
            self.save_pretrained(folder, max_shard_size=max_shard_size)
            with hub_errors(repo_id):
                repo_id = create_repository(api, repo_id, private=private)
                readme = ModelCard((card or model_card(self.config)).replace(MODEL_PLACEHOLDER, repo_id))
                readme.data["tags"] = list(dict.fromkeys([*(readme.data.get("tags") or []), *(tags or [])]))
                readme.save(Path(folder, "README.md"))
                if revision is not None and not revision.startswith("refs/pr"):
                    api.create_branch(repo_id, branch=revision, exist_ok=True)
                return api.upload_folder(
                    repo_id=repo_id,
                    folder_path=folder,
                    delete_patterns=list(_STALE_FILES),
                    commit_message=commit_message or "Upload the model",
                    commit_description=commit_description,
                    revision=revision,
                    create_pr=create_pr,
                )

    def _find_processor(self) -> Any:
        if self.processor is None and self._origin is not None:
            with contextlib.suppress(FileNotFoundError):
                self.processor = ConflictiveProcessor.from_pretrained(**self._origin)
        if self.processor is None and all(view["modality"] == "vector" for view in self.config.views):
            widths = {view["name"]: view["encoder"]["dim"] for view in self.config.views}
            return ConflictiveProcessor(
                {name: VectorPreparer({"kind": "vector", "dim": dim}) for name, dim in widths.items()}
            )
        return self.processor


def saved_card(folder: Path) -> str | None:
    """The folder's README, edited or not, if it began as a card of ours."""
    path = folder / "README.md"
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return text if text.startswith("---") and f"- {TASK}" in text else None


def hub_client(token: Token = None) -> HfApi:
    """A client that has a token to write with."""
    token = get_token() if token is None or token is True else token
    if not token:
        raise InputError("Publishing needs a Hugging Face token; run `hf auth login` or set HF_TOKEN.")
    return HfApi(token=token)


def create_repository(api: HfApi, repo_id: str, *, private: bool | None, **options: Any) -> str:
    """Create the repository unless it exists, and return its full name."""
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True, **options).repo_id
    # The Hub ignores `private` for a repository that exists.
    if private and not api.repo_info(repo_id, repo_type=options.get("repo_type")).private:
        raise InputError(f"{repo_id} exists and is public; make it private on the Hub, or use another name.")
    return repo_id


@contextlib.contextmanager
def hub_errors(repo_id: str) -> Iterator[None]:
    """Turn what the Hub's client raises into one line."""
    try:
        yield
    except InputError:
        raise
    except HFValidationError as error:
        raise InputError(f"{repo_id!r} is no repository name; write it as owner/name.") from error
    except Exception as error:  # The client wraps failed uploads in RuntimeError, and lets httpx's through.
        cause = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) else error
        if not isinstance(cause, HfHubHTTPError):
            raise InputError(f"The upload to {repo_id} failed ({_line(cause)}); try again.") from error
        status = cause.response.status_code
        mend = "check that the token is valid and may write there" if status in (401, 403) else "try again"
        said = f"{status} {_line(cause.server_message or cause.response.reason_phrase)}"
        raise InputError(f"The Hub refused the upload to {repo_id} ({said}); {mend}.") from error


def _line(message: Any) -> str:
    return " ".join(str(message).split())[:200]
