"""Start Dask workers on this machine, or join a cluster's."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, Security, SpecCluster
from distributed.comm import resolve_address
from distributed.system import MEMORY_LIMIT

from nlibias.models.revisions import local_folder
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json
from nlibias.runtime.gpus import bytes_to_share, visible_gpus
from nlibias.study.params.settings import Settings, load_settings

CONNECT_SECONDS = 10
CORES_PER_WORKER = 8
_BASE_SIZE, _SMALL_BATCH_TOKENS = {"hidden_size": 768, "num_hidden_layers": 12}, 16_384
# Such a run holds about 3 GB of weights, gradients and moments, and at most 10 GB of activations.
_GPU_BYTES_PER_RUN, _HOST_BYTES_PER_RUN, _MOST_PER_GPU = 16 * 10**9, 8 * 10**9, 4
LOOPBACK = "127.0.0.1"
LOCAL_SETTINGS: dict[str, object] = {
    # By default Dask gives its workers, and so our stages, one thread and a slower malloc.
    "distributed.nanny.pre-spawn-environ": {},
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": None,
    # Workers only wait for commands, so watching them closely would waste the stages' cores.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


def _is_small(settings: Settings, name: str) -> bool:
    """Return whether a transformer is known to be no larger than BERT-base, in usual batches."""
    backbone = settings.transformers[name]
    pin = settings.pin_of(backbone.model)
    folder = local_folder(backbone.model, pin.revision if pin else None)
    try:
        config = read_json(folder / "config.json") if folder else {}
    except (OSError, ValueError):  # The stage that reads it will say what is wrong.
        return False
    helpers = [helper for helper in settings.every_helper.values() if helper.backbone == name]
    schedules = [backbone.training, *helpers, *map(settings.method, settings.methods)]
    tokens = max(each.batch_size or 0 for each in schedules) * (backbone.max_length or math.inf)
    is_base_size = all(config.get(key, math.inf) <= most for key, most in _BASE_SIZE.items())
    return is_base_size and tokens <= _SMALL_BATCH_TOKENS


def _runs_per_gpu(gpus: list[str], cores: int) -> int:
    """Return how many stages share each GPU. One small run alone leaves it waiting for Python."""
    on_host = min(cores // 2, MEMORY_LIMIT // _HOST_BYTES_PER_RUN) // len(gpus)
    count = min(_MOST_PER_GPU, on_host, bytes_to_share(gpus) // _GPU_BYTES_PER_RUN)
    if count < 2:
        return 1
    settings = load_settings()
    return count if all(_is_small(settings, name) for name in settings.transformers) else 1


def shares(
    workers: int | None, cores: int = CPU_COUNT, *, is_study: bool = False
) -> list[dict[str, str]]:
    """Return the variables that give each local worker its GPU and its part of the cores."""
    gpus = visible_gpus()
    if gpus and is_study and not workers:
        workers = len(gpus) * _runs_per_gpu(gpus, cores)
    count = workers or len(gpus) or min(cores, max(2, cores // CORES_PER_WORKER))
    threads = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // count))}
    return [
        threads | ({"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {})
        for number in range(count)
    ]


@contextmanager
def start_local(variables: list[dict[str, str]]) -> Iterator[Client]:
    """Start one worker process for each set of variables. A worker that dies is replaced."""
    _silence_dask()
    # Whoever can reach a worker can run commands, and other users can reach loopback.
    security = Security.temporary()
    private = {
        "host": LOOPBACK,
        "protocol": "tls",
        "security": security,
        "dashboard": False,
        "dashboard_address": f"{LOOPBACK}:0",
    }
    with TemporaryDirectory(prefix="nlibias-") as scratch, dask.config.set(LOCAL_SETTINGS):
        options = private | {
            "nthreads": 1,
            "memory_limit": 0,
            "local_directory": scratch,
            "silence_logs": logging.CRITICAL,
            # Ctrl-C is for the coordinator, which then stops the stages in good order.
            "preload": ["import os\nos.setpgrp()"],
        }
        cluster = SpecCluster(
            scheduler={"cls": Scheduler, "options": private | {"port": 0}},
            workers={
                number: {"cls": Nanny, "options": options | {"env": env}}
                for number, env in enumerate(variables)
            },
            security=security,
        )
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client


def join(address: str) -> Client:
    if not address.strip():
        raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    _silence_dask()
    try:
        resolve_address(address)  # A client that is given a malformed address hangs at exit.
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check that it is running and "
            "that the address looks like tcp://HOST:8786, or use --workers to run on this machine."
        ) from None


def _silence_dask() -> None:
    """Dask logs tracebacks for lost workers and schedulers, which the coordinator reports."""
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
