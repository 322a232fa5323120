"""Uploading to the Hub, with one-line errors."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from huggingface_hub import CommitInfo, CommitOperation, CommitOperationDelete, HfApi, ModelCard, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from mmreview.model.encoders.linked_weights import LINKS_FILE
from mmreview.model.errors import InputError
from mmreview.model.repositories import create_repository
from mmreview.model.serialization import Token, additions
from mmreview.publish.card import MODEL_PLACEHOLDER

# What an earlier push may have left that would be loaded in place of, or beside, the new files.
_STALE_FILES = ("model*.safetensors", "model.safetensors.index.json", "view_*/*", LINKS_FILE)
_ADVICE = {
    401: "check that the token is valid and may write there",
    402: "a new Gradio Space needs a paid plan; use an account that has one, or run `mmreview demo`",
    403: "check that the token may write there, and that the account has storage left",
}


def upload_model(
    folder: Path,
    repo_id: str,
    *,
    private: bool | None,
    token: Token,
    tags: Sequence[str] | None,
    card: str | None,
    commit_message: str,
    commit_description: str | None,
    revision: str | None,
    create_pr: bool,
) -> CommitInfo:
    """Upload a freshly saved folder, with its card or the given one made out to the repository."""
    api = hub_client(token)
    with hub_errors(repo_id):
        repo_id = create_repository(api, repo_id, private=private)
        text = card or (folder / "README.md").read_text(encoding="utf-8")
        readme = ModelCard(text.replace(MODEL_PLACEHOLDER, repo_id))
        readme.data["tags"] = list(dict.fromkeys([*(readme.data.get("tags") or []), *(tags or [])]))
        readme.save(folder / "README.md")
        if revision is not None and not revision.startswith("refs/pr"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        return api.create_commit(
            repo_id,
            replacement(folder, api.list_repo_files(repo_id, revision=revision), _STALE_FILES),
            commit_message=commit_message,
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def replacement(folder: Path, present: Iterable[str], stale: Sequence[str]) -> list[CommitOperation]:
    """The operations of one commit that adds a folder, and deletes those other files that match ``stale``."""
    added = additions(folder)
    others = sorted(set(present) - {operation.path_in_repo for operation in added})
    return [*(CommitOperationDelete(n) for n in others if any(fnmatchcase(n, p) for p in stale)), *added]


def hub_client(token: Token = None) -> HfApi:
    """A client that has a token to write with."""
    token = get_token() if token is None or token is True else token
    if not token:
        raise InputError("Publishing needs a Hugging Face token; run `hf auth login` or set HF_TOKEN.")
    return HfApi(token=token)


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
        passing = status in (408, 409, 429) or status >= 500
        advice = "try again" if passing else _ADVICE.get(status, "nothing was changed")
        said = f"{status} {_line(cause.server_message or cause.response.reason_phrase)}"
        raise InputError(f"The Hub refused the upload to {repo_id} ({said}); {advice}.") from error


def _line(message: object) -> str:
    return " ".join(str(message).split())[:200]
