"""The Ray engine, on two nodes that are bound to loopback and contact nothing else."""

import contextlib
import os
import signal
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from mmreview import InputError, audit, read_table, scan_file
from mmreview.batch import cluster

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray.data.context")


@pytest.fixture(scope="module")
def nodes():
    """A head and a second node with one CPU each. RAY_ADDRESS names the head."""
    # pytest's own folders have names too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        variables = cluster.private_environment(Path(folder)) | {
            "RAY_TMPDIR": folder,
            "MMREVIEW_CACHE": folder,
        }
        for name, value in variables.items():
            patch.setenv(name, value)
        utilities = pytest.importorskip("ray.cluster_utils")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # If Ray was imported earlier.
        machines = utilities.Cluster()
        try:
            for _ in range(2):
                machines.add_node(num_cpus=1, include_dashboard=False)
            patch.setenv("RAY_ADDRESS", machines.address)
            yield
        finally:
            machines.shutdown()


def worker_that_dies_once(marks):
    """Workers wait until both nodes have a batch. The first to score one is killed before it answers."""

    class Worker(cluster._Worker):
        def __call__(self, block):
            import ray

            (marks / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            deadline = time.monotonic() + 600
            while len(list(marks.glob("node-*"))) < 2:
                assert time.monotonic() < deadline, "the other node got no batch"
                time.sleep(0.1)
            scored = super().__call__(block)
            with contextlib.suppress(FileExistsError):
                (marks / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            return scored

    return Worker


def listening_addresses():
    addresses = set()
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            addresses |= {link.laddr.ip for link in process.net_connections() if link.status == "LISTEN"}
    return {address.removeprefix("::ffff:") for address in addresses}


def test_two_nodes_give_the_local_rows_although_a_worker_is_killed(nodes, export, tiny_model, monkeypatch):
    export.with_name("room.png").write_bytes(b"broken")
    options = {"model": tiny_model, "batch_size": 4}
    local = scan_file(export, export.with_name("local.jsonl"), **options)

    monkeypatch.setattr(cluster, "_Worker", worker_that_dies_once(export.parent))
    listening = set()
    options["progress"] = lambda done, total: listening.update(listening_addresses())
    remote = scan_file(export, export.with_name("ray.jsonl"), engine="ray", **options)

    assert export.with_name("killed").exists() and len(list(export.parent.glob("node-*"))) == 2
    assert listening == {"127.0.0.1"}
    assert local.errors == remote.errors == 13
    for ours, theirs in zip(read_table(local.output), read_table(remote.output), strict=True):
        del ours["views"], theirs["views"]
        assert theirs == pytest.approx(ours, abs=1e-4)


def test_a_mistake_on_a_worker_is_one_plain_message(nodes, export, tiny_model):
    with pytest.raises(InputError, match="^Can't load the model"):
        scan_file(export, export.with_name("ray.csv"), model=export.parent, engine="ray")


@pytest.mark.parametrize(
    ("resources", "workers", "device", "expected"),
    [
        ([{"CPU": 16}, {"CPU": 8}, {}], None, None, (6, {"num_cpus": 4})),
        ([{"CPU": 2}], None, None, (1, {"num_cpus": 2})),
        ([{"CPU": 3}, {"CPU": 3}], 3, None, (3, {"num_cpus": 1})),
        ([{"CPU": 8, "GPU": 2}, {"CPU": 8}], None, None, (2, {"num_cpus": 1, "num_gpus": 1})),
        ([{"CPU": 8, "GPU": 2}], 4, "cuda", (4, {"num_cpus": 1, "num_gpus": 0.5})),
        ([{"CPU": 8, "GPU": 2}], None, "cpu", (2, {"num_cpus": 4})),
    ],
)
def test_workers_share_the_gpus_if_there_are_any_and_else_the_cpus(resources, workers, device, expected):
    assert cluster.worker_resources(resources, workers, device) == expected


def test_more_workers_than_cpus_are_refused_and_not_waited_for():
    with pytest.raises(InputError, match="too few for 3 workers"):
        cluster.worker_resources([{"CPU": 2}], 3, None)


def test_the_address_of_a_dashboard_is_refused_at_once(export, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:8265")
    with pytest.raises(InputError, match="dashboard.*own host and port"):
        scan_file(export, export.with_name("ray.csv"), engine="ray")


def test_an_audit_on_ray_gives_the_local_rows(nodes, export, tiny_model, tiny_bert):
    export.write_bytes(export.read_bytes() + b"040,Dish 40 was cut sh")
    policy = {"patterns": {"dish": "dish"}, "codes": {"dish": "note"}}
    options = {"checks": "reuse,content", "policy": policy, "model": tiny_model, "text_model": tiny_bert}
    local, remote = list(audit(export, **options)), list(audit(export, engine="ray", workers=1, **options))
    assert "dish" in {row["content_codes"] for row in local}
    assert remote == local and sum(row["flags"] == "reuse" for row in local) == 26
    assert remote[-1]["status"] == "error" and "too few cells" in remote[-1]["error"]
