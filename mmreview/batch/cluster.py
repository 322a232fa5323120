"""The Ray engine. Workers score batches; reading and writing stay with the driver."""

import contextlib
import dataclasses
import logging
import os
import secrets
import site
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from mmreview.batch.batches import Cells, Facts, Fingerprinted, Item, Scorer
from mmreview.checks.models import Models
from mmreview.model.errors import InputError

_CPUS_A_WORKER = 4
# The table goes to Ray one window at a time, which bounds memory. Workers load the model once a window.
_WINDOW_BYTES = 128_000_000

T = TypeVar("T")


@contextlib.contextmanager
def connected() -> Iterator[None]:
    """Use the caller's Ray session, else the cluster at ``RAY_ADDRESS``, else a private one on loopback."""
    address = os.environ.get("RAY_ADDRESS", "local")
    if address.lower().startswith(("http://", "https://")):
        raise InputError(
            f"RAY_ADDRESS is {address}, which is for Ray's dashboard and its jobs; "
            "set it to the head's own host and port, as in 10.0.0.1:6379"
        )
    with contextlib.ExitStack() as stack:
        # Ray reads these on import. Its core would otherwise print a notice about every restartable worker.
        stack.enter_context(
            _environment({"RAY_BACKEND_LOG_LEVEL": os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")})
        )
        if address == "local":
            stack.enter_context(_environment({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}))
        try:
            import ray
        except ImportError:
            raise InputError(
                "the Ray engine needs the ray extra: `pip install '.[ray]'` in the checkout"
            ) from None
        if not ray.is_initialized():
            stack.callback(ray.shutdown)
            quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
            if address == "local":
                _start_private(Path(stack.enter_context(tempfile.TemporaryDirectory())), quiet)
            else:
                try:
                    ray.init(address, **quiet)
                except ConnectionError as error:
                    raise InputError(f"no Ray cluster answers at {address}; check RAY_ADDRESS") from error
        yield


def private_environment(home: Path) -> dict[str, str]:
    """The variables with which a Ray head stays on loopback and contacts nothing else.

    Even with usage statistics off, a head reports that they are off, and asks cloud metadata services
    where it is unless its home folder holds a cluster configuration. So it gets ``home`` as its own.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On every system, this means loopback only.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
    }


def _start_private(home: Path, options: Mapping[str, int]) -> None:
    import ray

    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise InputError("Ray is imported but not started; call ray.init() first, or set RAY_ADDRESS")
    for_workers = {"env_vars": dict.fromkeys(("HOME", "USERPROFILE"), str(Path.home()))}
    with _environment(private_environment(home)):
        ray.init("local", include_dashboard=False, runtime_env=for_workers, **options)


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def worker_resources(
    cluster: Iterable[Mapping[str, float]], workers: int | None, device: str | None
) -> tuple[int, dict[str, float]]:
    """The number of workers and what each reserves, given each node's resources."""
    nodes = [node for node in cluster if node.get("CPU")]
    if not nodes:
        raise InputError("the Ray cluster has no CPUs for work; add a node")
    cpus = [int(node["CPU"]) for node in nodes]
    gpus = sum(int(node.get("GPU", 0)) for node in nodes) if (device or "cuda").startswith("cuda") else 0
    count = workers or min(gpus, sum(cpus)) or sum(max(1, size // _CPUS_A_WORKER) for size in cpus)
    if count > sum(cpus):
        raise InputError(f"the Ray cluster has {sum(cpus)} CPUs, too few for {count} workers")
    if gpus:
        return count, {"num_cpus": 1, "num_gpus": 1 / -(-count // gpus)}
    share = max(share for share in range(1, max(cpus) + 1) if sum(size // share for size in cpus) >= count)
    return count, {"num_cpus": share}


class ClusterScorer(Generic[Facts]):
    """Scorers on Ray workers. Ray restarts a dead worker and repeats its batches."""

    def __init__(self, make: Callable[[Models], Scorer[Facts]], models: Models, workers: int | None) -> None:
        import ray

        if models.is_ready:
            raise InputError(
                "Ray workers load the model themselves; give its folder or Hub id, not a pipeline"
            )
        self._make = make
        self._models = dataclasses.replace(
            models,
            model=_absolute(models.model),
            labels=_absolute(models.labels),
            text_model=_absolute(models.text_model),
            stars_model=_absolute(models.stars_model),
        )
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        self._workers, self._resources = worker_resources(nodes, workers, models.device)
        with _plain_errors():
            # One call a process, so that the model's memory is given back.
            describe = ray.remote(max_calls=1, **self._resources)(_describe)
            self.facts: Facts = ray.get(describe.remote(make, self._models))

    def score_all(self, batches: Iterable[list[Item]]) -> Iterator[list[Cells]]:
        """Each batch's results, in order."""
        import ray.data
        from ray import cloudpickle

        for window in _windows(cloudpickle.dumps(batch) for batch in batches):
            dataset = ray.data.from_items(
                [{"batch": batch} for batch in window], override_num_blocks=len(window)
            )
            dataset.context.execution_options.preserve_order = True
            dataset.context.enable_progress_bars = False
            logging.getLogger("ray.data").setLevel(logging.ERROR)
            scored = dataset.map_batches(
                _Worker,
                batch_size=1,
                fn_constructor_args=(self._make, self._models, self.facts.fingerprint),
                # Waiting for every worker to start would hang on a cluster that is partly busy.
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, initial_size=min(self._workers, len(window)), max_size=self._workers
                ),
                **self._resources,
            )
            with _plain_errors():
                for block in scored.iter_batches(batch_size=None, prefetch_batches=0):
                    yield from map(cloudpickle.loads, block["scored"])


def _absolute(name: T) -> T | str:
    """Workers have another working folder."""
    is_path = isinstance(name, str | os.PathLike) and os.path.exists(name)  # noqa: PTH110 (never raises)
    return str(Path(str(name)).resolve()) if is_path else name


def _windows(parcels: Iterable[bytes]) -> Iterator[list[bytes]]:
    window: list[bytes] = []
    size = 0
    for parcel in parcels:
        window.append(parcel)
        size += len(parcel)
        if size >= _WINDOW_BYTES:
            yield window
            window, size = [], 0
    if window:
        yield window


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    """Raise a worker's mistake or full disk as itself, without Ray's traceback in its message."""
    import ray

    try:
        yield
    except ray.exceptions.RayTaskError as error:
        cause = error.cause
        while cause is not None and not isinstance(cause, InputError | OSError):
            cause = cause.__cause__
        if cause is None:
            raise
        raise cause from None


def _describe(make: Callable[[Models], Scorer[Facts]], models: Models) -> Facts:
    return make(models).facts


class _Worker:
    def __init__(
        self, make: Callable[[Models], Scorer[Fingerprinted]], models: Models, fingerprint: str
    ) -> None:
        self._scorer, self._fingerprint = make(models), fingerprint

    def __call__(self, block: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        from ray import cloudpickle

        if self._scorer.facts.fingerprint != self._fingerprint:
            raise InputError("the Ray nodes have different models; give each the same files and mmreview")
        scored = map(self._scorer.score, map(cloudpickle.loads, block["batch"]))
        return {"scored": np.array([cloudpickle.dumps(result) for result in scored], dtype=object)}
