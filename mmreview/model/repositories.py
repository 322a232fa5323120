"""Nothing goes to a public repository unless that is asked for, as a model can reveal its training rows."""

import logging
from typing import Any

from huggingface_hub import HfApi

from .errors import InputError

_log = logging.getLogger("mmreview")


def create_repository(api: HfApi, repo_id: str, *, private: bool | None, space: bool = False) -> str:
    """Create the repository unless it exists, and return its full name. Only ``private=False`` is public."""
    kind, sdk = ("space", "gradio") if space else (None, None)
    private = private is not False
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True, repo_type=kind, space_sdk=sdk).repo_id
    # The Hub ignores `private` for a repository that exists.
    is_private = api.repo_info(repo_id, repo_type=kind).private
    if private and not is_private:
        raise InputError(
            f"{repo_id} exists and is public; make it private on the Hub, use another name, "
            "or publish with --public (in Python, private=False)."
        )
    if is_private and not private:
        _log.warning("%s exists and stays private; to publish it, change its settings on the Hub.", repo_id)
    return repo_id


class PushesPrivately:
    """For the parts of a model that inherit transformers' ``push_to_hub``, which is public by default."""

    def push_to_hub(self, repo_id: str, *, private: bool | None = True, **kwargs: Any) -> Any:
        """Upload this part alone. The arguments are those of transformers."""
        repo_id = create_repository(HfApi(token=kwargs.get("token")), repo_id, private=private)
        return super().push_to_hub(repo_id, **kwargs)  # type: ignore[misc]
