"""Marks each test by what it needs, and keeps those without `models` from the real Hub and its cache."""

import tempfile
from pathlib import Path

import pytest
from huggingface_hub import _snapshot_download, constants, file_download

MARKER_OF_FIXTURE = {
    "default_pipeline": "models",
    "text_models": "models",
    "nodes": "ray",
    "postgres": "postgres",
    "chromium": "browser",
    "data_folder": "slow",
}
NOT_QUICK = {"models", "ray", "postgres", "browser", "slow"}

REAL_CACHE, REAL_ENDPOINT = constants.HF_HUB_CACHE, constants.ENDPOINT
# There is no such folder. A subprocess that misses a model prints its name.
NO_CACHE = Path(tempfile.gettempdir(), "this-test-needs-pytest.mark.models")
REFUSAL = pytest.StashKey[str]()


def hub_is_real():
    """False while a test has a cache of its own, and is offline or has a stand-in for the Hub."""
    online = constants.ENDPOINT == REAL_ENDPOINT and not constants.HF_HUB_OFFLINE
    return online or constants.HF_HUB_CACHE == REAL_CACHE


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKER_OF_FIXTURE[fixture])
        if not any(marker.name in NOT_QUICK for marker in item.iter_markers()):
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A fixture would not do, since those of wider scopes are set up before it."""
    if item.get_closest_marker("models"):
        return (yield)

    def guarded(*, repo_id, repo_type, real=file_download.repo_folder_name):
        """Every download and every look into the cache begins by naming the repository's folder."""
        if hub_is_real():
            item.stash[REFUSAL] = f"This test asks the real Hub for {repo_id}; give it @pytest.mark.models."
            raise RuntimeError(item.stash[REFUSAL])
        return real(repo_id=repo_id, repo_type=repo_type)

    with pytest.MonkeyPatch.context() as patch:
        for module in (file_download, _snapshot_download):
            patch.setattr(module, "repo_folder_name", guarded)
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(NO_CACHE))
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """The test fails even if the refusal was caught, or was raised in another thread."""
    report = yield
    if REFUSAL in item.stash:
        report.outcome, report.longrepr = "failed", item.stash[REFUSAL]
        del item.stash[REFUSAL]
    return report
