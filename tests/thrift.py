"""Saves time and memory in a long run."""

import ctypes
import gc
import sys

import psutil
import pytest
import transformers

from mmreview.model.pinned import REVISIONS
from tests.markers import hub_is_real

GROWTH_BYTES = 500_000_000
LEAST_BYTES = pytest.StashKey[int]()
TOKENIZERS = {}


def pytest_configure(config):
    gc.set_threshold(200_000)  # as the command does
    config.option.loadscopereorder = False  # pytest-xdist would put the files with the most tests first


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files of quick tests go last, so that no worker ends on a long file while the others wait."""
    long_files = {item.path for item in items if not item.get_closest_marker("quick")}
    items.sort(key=lambda item: item.path not in long_files)


def pytest_collection_finish():
    gc.freeze()  # Training asks for many full collections, and each would walk every imported module.


def pytest_unconfigure():
    gc.unfreeze()  # or extension modules report leaks at exit


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("models"):
            for kind in (transformers.AutoTokenizer, transformers.AutoProcessor):
                patch.setattr(kind, "from_pretrained", reading_once(kind))
        result = yield
    free_memory(item.session.stash)
    return result


def free_memory(stash):
    """Reference cycles hold the models that tests have dropped, and full collections are rare."""
    used = psutil.Process().memory_info().rss
    stash[LEAST_BYTES] = min(used, stash.get(LEAST_BYTES, used))
    if used > stash[LEAST_BYTES] + GROWTH_BYTES:
        gc.collect()
        if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
            libc.malloc_trim(0)
        stash[LEAST_BYTES] = psutil.Process().memory_info().rss


def reading_once(kind):
    """Reading its tokenizers is most of the time that a default model takes to load, so they are shared."""

    def from_pretrained(name, *arguments, real=kind.from_pretrained, **options):
        if name not in REVISIONS or not hub_is_real():
            return real(name, *arguments, **options)
        key = kind, name, options.get("revision"), options.get("local_files_only")
        if key not in TOKENIZERS:
            TOKENIZERS[key] = real(name, *arguments, **options)
        return TOKENIZERS[key]

    return from_pretrained
