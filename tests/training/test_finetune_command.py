"""``mmreview train --fine-tune`` from end to end, alone and under torchrun."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import mmreview
from mmreview.cli import main
from mmreview.training import finetune

pytestmark = pytest.mark.slow

QUERY = "encoders.0.network.encoder.layer.0.attention.self.query.weight"

# Runs the command, and then notes what this process has learnt and from how many rows.
WORKER = """
import os, sys, torch
from mmreview.cli import main
from mmreview.training import finetune

loss, tune, seen = finetune.ecml_loss, finetune.finetune_model, []
finetune.ecml_loss = lambda *tensors, **options: seen.append(len(tensors[0])) or loss(*tensors, **options)

def tune_and_note(model, processor, reviews, *rest, **options):
    tune(model, processor, reviews, *rest, **options)
    torch.save((model.state_dict(), sum(seen), len(reviews)), f"rank{os.environ['RANK']}.pt")

finetune.finetune_model = tune_and_note
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def command(tmp_path, tiny_bert):
    """Few rows have a title, so some batches leave its encoder unused."""
    rows = [
        {"text": f"{dish} {n}", "title": dish if n < 3 else None, "label": dish}
        for dish in ("sauce", "burger")
        for n in range(19)
    ]
    mmreview.write_table(rows, tmp_path / "rows.csv")
    return [
        *("train", str(tmp_path / "rows.csv"), "-o", str(tmp_path / "model"), "--fine-tune", "--device=cpu"),
        *(f"--view=text={tiny_bert}", f"--view=title={tiny_bert}", "--batch-size=4", "--learning-rate=1e-3"),
    ]


def test_an_interrupted_command_resumes_to_the_same_model(command, tmp_path, monkeypatch):
    assert main([*command, "-o", str(tmp_path / "unbroken")]) == 0

    def interrupt(self, args, state, control, **kwargs):
        if state.epoch > 1.2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(finetune._Checkpoints, "on_step_end", interrupt)
        assert main(command) == 130
    assert not (tmp_path / "model").exists()
    assert main(command) == 2
    assert main([*command, "--resume"]) == 0

    resumed, unbroken = (load_file(tmp_path / name / "model.safetensors") for name in ("model", "unbroken"))
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    assert not (tmp_path / "model.checkpoints").exists()


def test_two_processes_share_the_rows_agree_and_save_one_model(command, tmp_path, tiny_bert):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    (tmp_path / "worker.py").write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    done = subprocess.run(
        [*torchrun, "--master-addr=127.0.0.1", f"--master-port={port}", "worker.py", *command],
        cwd=tmp_path,
        env={
            **os.environ,
            "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),  # loopback
            "PYTHONPATH": str(Path(mmreview.__file__).parents[1]),
        },
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved in") == 1

    (first, seen, rows), (second, also_seen, _) = (torch.load(tmp_path / f"rank{n}.pt") for n in range(2))
    assert seen == also_seen == rows  # half of the rows in each of two epochs
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    saved = load_file(tmp_path / "model/model.safetensors")[QUERY]
    assert torch.equal(saved, first[QUERY])
    assert not torch.equal(saved, load_file(tiny_bert / "model.safetensors")[QUERY.split(".", 3)[3]])
    assert mmreview.load_pipeline(tmp_path / "model")({"text": "burger 4"})["label"] == "burger"
    assert str(tmp_path) not in (tmp_path / "model/config.json").read_text()
