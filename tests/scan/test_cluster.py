"""The Ray engine, on two nodes that are bound to loopback and contact nothing else."""

import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from mmreview import InputError, read_table, scan_file
from mmreview.model.store import FeatureStore
from mmreview.scan import cluster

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
            started = [machines.add_node(num_cpus=1, include_dashboard=False) for _ in range(2)]
            patch.setenv("RAY_ADDRESS", machines.address)
            processes = [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in started]
            yield SimpleNamespace(processes=processes, cache=folder)
        finally:
            machines.shutdown()


def wait_until(condition, times):
    """Return once the condition has held that many times in a row."""
    deadline, held = time.monotonic() + 400, 0
    while (held := held + 1 if condition() else 0) < times:
        assert time.monotonic() < deadline
        time.sleep(0.5)


def facts(process, name):
    try:
        return getattr(process, name)()
    except psutil.Error:
        return []


def holding(path, node):
    """A node's processes that have a file open."""
    return [
        child
        for child in node.children(recursive=True)
        if str(path) in [file.path for file in facts(child, "open_files")]
    ]


def test_two_nodes_give_the_local_rows_although_a_worker_is_killed(nodes, export, tiny_model):
    export.with_name("room.png").write_bytes(b"broken")
    local = scan_file(export, export.with_name("local.jsonl"), model=tiny_model, batch_size=4)
    store = FeatureStore(nodes.cache).path.resolve()

    def kill_a_worker_in_mid_batch():
        """While the nodes' cache is locked, each worker stops in its first batch with the cache open."""
        with closing(lock):
            wait_until(lambda: all(holding(store, node) for node in nodes.processes), times=3)
            listening = [
                link.laddr.ip
                for process in psutil.Process().children(recursive=True)
                for link in facts(process, "net_connections")
                if link.status == "LISTEN"
            ]
            holding(store, nodes.processes[1])[0].kill()
        return listening

    lock = sqlite3.connect(store, check_same_thread=False)
    lock.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(1) as pool:
        killer = pool.submit(kill_a_worker_in_mid_batch)
        remote = scan_file(
            export, export.with_name("ray.jsonl"), model=tiny_model, batch_size=4, engine="ray"
        )

    assert {ip.removeprefix("::ffff:") for ip in killer.result()} == {"127.0.0.1"}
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
