"""A model's folder outlives kills and other writers."""

import itertools
import time
from functools import partial

import pytest

import mmreview
from mmreview.model import swapping
from mmreview.training.model_folder import check_folder, replace_model
from tests.forks import exit_codes, forking, killed_at

FILES = ("config.json", "model.safetensors", "view_0/tokenizer.json")


def save(version, folder, pause=0):
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(version)
        time.sleep(pause)


def versions(folder):
    return {(folder / name).read_text() for name in FILES}


@pytest.fixture
def no_exchange(monkeypatch):
    monkeypatch.setattr(swapping, "_exchange", lambda one, other: False)


def can_exchange(folder):
    for name in "ab":
        (folder / name).mkdir()
    return swapping._exchange(folder / "a", folder / "b")


@pytest.mark.slow
@forking
@pytest.mark.parametrize("exchange", [True, False])
def test_a_kill_at_any_step_leaves_a_whole_folder(tmp_path, tmp_path_factory, request, exchange):
    if not exchange:
        request.getfixturevalue("no_exchange")
    elif not can_exchange(tmp_path_factory.mktemp("probe")):
        pytest.skip("this disk can't exchange folders")
    folder, seen = tmp_path / "model", set()
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    for step in itertools.count():
        replace_model(folder, partial(save, "old"))
        assert list(tmp_path.iterdir()) == [folder]
        if not killed_at(step, tmp_path, partial(replace_model, folder, partial(save, "new"))):
            break
        if not exchange:
            swapping.finish_swap(folder)
        (version,) = versions(folder)
        seen.add(version)
        assert (folder / "notes.txt").read_text() == "mine"
    assert seen == {"old", "new"}


@pytest.mark.parametrize(
    "use", [mmreview.load_pipeline, check_folder, lambda folder: replace_model(folder, str, keep_model=True)]
)
def test_the_next_use_finishes_a_swap_that_was_cut_in_two(tmp_path, tiny_pipeline, use):
    folder = tmp_path / "model"
    tiny_pipeline.save_pretrained(swapping.staged(folder))
    save("old", swapping.staged(folder).with_name("old"))
    use(folder)
    assert mmreview.load_pipeline(folder).fingerprint == tiny_pipeline.fingerprint


def test_a_half_built_folder_is_never_put_in_place(tmp_path):
    save("half", swapping.staged(tmp_path / "model"))
    assert not check_folder(tmp_path / "model").exists()


@forking
@pytest.mark.parametrize("exchange", [True, False])
def test_two_writers_of_one_folder_leave_it_whole(tmp_path, request, exchange):
    if not exchange:
        request.getfixturevalue("no_exchange")
    folder = tmp_path / "model"
    writers = [partial(replace_model, folder, partial(save, version, pause=0.05)) for version in "abc"]
    assert exit_codes(*writers) == [0, 0, 0]
    assert (len(versions(folder)), list(tmp_path.iterdir())) == (1, [folder])


def test_a_failed_save_leaves_the_old_folder_and_nothing_else(tmp_path):
    def fail(new):
        save("half", new)
        raise RuntimeError("No space left on device (os error 28)")

    replace_model(folder := tmp_path / "model", partial(save, "old"))
    with pytest.raises(OSError, match="free some space"):
        replace_model(folder, fail)
    assert (versions(folder), list(tmp_path.iterdir())) == ({"old"}, [folder])


def test_a_folder_that_another_program_holds_leaves_the_new_model_beside_it(tmp_path, monkeypatch):
    def refuse(folder):
        raise PermissionError(13, "Access is denied", str(folder))

    replace_model(folder := tmp_path / "model", partial(save, "old"))
    monkeypatch.setattr("mmreview.data.replacing.swap", refuse)
    with pytest.raises(mmreview.InputError, match="the new one is saved as .*model-2"):
        replace_model(folder, partial(save, "new"))
    assert {path.name: versions(path) for path in tmp_path.iterdir()} == {
        "model": {"old"},
        "model-2": {"new"},
    }
