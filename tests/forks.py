"""Jobs in processes of their own, which can be killed."""

import gc
import itertools
import multiprocessing
import os
import signal
import sys

import pytest

forking = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def exit_codes(*jobs):
    processes = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    gc.disable()  # A child that collected our garbage, such as an ONNX session, would wait for its threads.
    for process in processes:
        process.start()
    gc.enable()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def killed_at(step, folder, job):
    """Run ``job``, with a kill -9 before its ``step``-th operation in ``folder``. False if it had fewer."""
    steps = itertools.count()

    def hook(event, arguments):
        on_disk = event == "open" or event.startswith(("os.", "shutil."))
        # rmtree names files relative to an open folder.
        ours = event in ("os.remove", "os.rmdir") or (on_disk and str(folder) in str(arguments))
        if ours and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    def watched():
        sys.addaudithook(hook)
        job()

    (code,) = exit_codes(watched)
    assert code in (0, -signal.SIGKILL)
    return code != 0
