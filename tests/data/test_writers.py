"""Several writers of one path, and writers that are killed."""

import errno
import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import filelock
import pytest

from mmreview import InputError, read_table, write_table
from mmreview.data.replacing import replacing, replacing_files, sole_writer
from tests.forks import exit_codes, forking, killed_at

pytestmark = pytest.mark.slow


def slow_rows(text):
    for number in range(40):
        time.sleep(0.005)
        yield {"text": f"{text} {number} " * 100}


@forking
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_two_writers_of_one_path_leave_a_whole_file(tmp_path, suffix):
    path = tmp_path / f"top.{suffix}"

    def writer(text):
        return lambda: write_table(slow_rows(text), path, columns=["text"])

    assert exit_codes(writer("first"), writer("the second")) == [0, 0]
    assert list(read_table(path)) in (list(slow_rows("first")), list(slow_rows("the second")))
    assert list(tmp_path.iterdir()) == [path]


@forking
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_next_writer_clears_what_a_killed_one_left(tmp_path, suffix):
    def dying():
        yield {"text": "lost"}
        os.kill(os.getpid(), signal.SIGKILL)

    path = tmp_path / f"top.{suffix}"
    assert exit_codes(lambda: write_table(dying(), path, columns=["text"])) == [-signal.SIGKILL]
    assert list(tmp_path.iterdir()) and not path.exists()
    write_table([{"text": "new"}], path)
    assert (list(tmp_path.iterdir()), list(read_table(path))) == ([path], [{"text": "new"}])


@forking
def test_removing_the_lock_file_never_lets_two_in(tmp_path):
    path = tmp_path / "count"
    path.write_text("0")

    def count():
        done = 0
        while done < 150:
            try:
                with sole_writer(path):
                    path.write_text(str(int(path.read_text()) + 1))
                done += 1
            except InputError:
                continue

    assert exit_codes(count, count, count) == [0, 0, 0]
    assert (path.read_text(), list(tmp_path.iterdir())) == ("450", [path])


@pytest.mark.parametrize("wait", [False, True])
def test_a_sole_writer_may_replace_its_file_but_not_start_again(tmp_path, monkeypatch, wait):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "out"
    with sole_writer(path):
        with replacing(path.relative_to(tmp_path)) as file:
            file.write(b"new")
        with pytest.raises(InputError, match="another command is writing"), sole_writer(path, wait=wait):
            path.unlink()
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"new", [path])


def test_a_second_writer_is_refused_or_waits_with_one_notice(tmp_path, caplog):
    path = tmp_path / "shop.db"

    def read(wait):
        with sole_writer(path, wait=wait):
            return path.read_text()

    with ThreadPoolExecutor(1) as pool, sole_writer(path):
        assert isinstance(pool.submit(read, False).exception(), InputError)
        waiting = pool.submit(read, True)
        while not caplog.messages and not waiting.done():
            time.sleep(0.01)
        time.sleep(0.2)
        path.write_text("finished")
    assert waiting.result() == "finished"
    assert caplog.messages == [f"Another command is writing {path}; waiting for it."]


def test_a_disk_without_locks_can_be_written(tmp_path, monkeypatch):
    def acquire(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
    write_table([{"text": "a"}], tmp_path / "a.csv")
    assert list(read_table(tmp_path / "a.csv")) == [{"text": "a"}]


@forking
def test_a_kill_never_mixes_old_and_new_files_of_one_set(tmp_path):
    paths = [tmp_path / name for name in ("export.json", "interactions.tsv", "item_vectors.npy")]

    def write(content):
        with replacing_files(*paths) as files:
            for file in files:
                file.write(content)

    for step in itertools.count():
        write(b"old")
        assert sorted(tmp_path.iterdir()) == paths
        killed = killed_at(step, tmp_path, lambda: write(b"new"))
        found = [path.read_bytes() for path in paths if path.exists()]
        assert len(set(found)) <= 1 and paths[0].exists() == (len(found) == 3)
        if not killed:
            break
    assert step > 6 and found == [b"new"] * 3
