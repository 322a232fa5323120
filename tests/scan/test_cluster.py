"""The Ray engine, on two nodes that are bound to loopback and contact nothing else."""

import ipaddress
import signal
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from mmreview import InputError, read_table, scan_file
from mmreview.scan import cluster


@pytest.fixture(scope="module")
def nodes():
    """The main processes of a head and a second node with one CPU each. RAY_ADDRESS names the head."""
    # pytest's own folders have names too long for Ray's sockets.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        for name, value in {**cluster.private_environment(Path(folder)), "RAY_TMPDIR": folder}.items():
            patch.setenv(name, value)
        utilities = pytest.importorskip("ray.cluster_utils")
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)  # If Ray was imported earlier.
        machines = utilities.Cluster()
        try:
            started = [machines.add_node(num_cpus=1, include_dashboard=False) for _ in range(2)]
            patch.setenv("RAY_ADDRESS", machines.address)
            yield [psutil.Process(node.all_processes["raylet"][0].process.pid) for node in started]
        finally:
            machines.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def descendants(processes):
    return [
        child for process in processes if process.is_running() for child in process.children(recursive=True)
    ]


def scoring_workers(node):
    return [
        child
        for child in descendants([node])
        if "MapWorker" in " ".join(child.as_dict(["cmdline"])["cmdline"] or [])
    ]


def test_two_nodes_give_the_local_rows_although_a_worker_is_killed(nodes, export, tiny_model):
    export.with_name("room.png").write_bytes(b"broken")
    local = scan_file(export, export.with_name("local.jsonl"), model=tiny_model, batch_size=1)
    killed, listening = [], []

    def kill_a_worker(done, total):
        if done == 1:
            wait_until(lambda: all(map(scoring_workers, nodes)))
            killed.append(scoring_workers(nodes[1])[0])
            for process in descendants([psutil.Process()]):
                connections = process.as_dict(["net_connections"])["net_connections"] or []
                listening.extend(link.laddr.ip for link in connections if link.status == "LISTEN")
            killed[0].send_signal(signal.SIGKILL)

    options = {"model": tiny_model, "batch_size": 1, "engine": "ray", "progress": kill_a_worker}
    remote = scan_file(export, export.with_name("ray.jsonl"), **options)

    assert killed and local.errors == remote.errors == 13
    for ours, theirs in zip(read_table(local.output), read_table(remote.output), strict=True):
        del ours["views"], theirs["views"]
        assert theirs == pytest.approx(ours, abs=1e-4)
    assert listening and all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening)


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
