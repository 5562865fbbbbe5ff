"""What the benchmarks have in common: real pairs, pretrained models and measurements."""

import argparse
import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from nlibias import read_pairs
from nlibias.data.download import model_folder
from nlibias.runtime.process import SHAPE_CACHES, tune_process
from nlibias.scoring.operating_point import true_accepted

tune_process()  # as the commands do; it serves every contender alike

ROOT = Path(__file__).parent.parent
_MNLI = (ROOT / "data/raw/mnli_train", ROOT.parent / "shared/data/mnli_train.parquet")


def as_a_server() -> None:
    """Keep code for as many shapes as a program that imports nlibias does. Call this first."""
    for name in SHAPE_CACHES:
        del os.environ[name]


def parser(description: str | None) -> argparse.ArgumentParser:
    found = next((path for path in _MNLI if path.exists()), None)
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", default=found, help="a file of MNLI pairs")
    return result


def model_parser(description: str | None) -> argparse.ArgumentParser:
    result = parser(description)
    result.add_argument("--model", action="append", help="a Hub name or a folder; may be repeated")
    result.add_argument(
        "--random",
        action="store_true",
        help="randomly initialised base-size models on generated pairs, which need no network",
    )
    return result


def sample(data: Path | None, rows: int) -> pd.DataFrame:
    if data is None:
        raise SystemExit("MNLI has not been downloaded. Give a file of its pairs with --data.")
    pairs = read_pairs(data)
    return pairs.sample(rows, random_state=0, replace=rows > len(pairs)).reset_index(drop=True)


def folder_of(model: str) -> Path:
    return model_folder(model, None, "the model's name")


@contextmanager
def subjects(arguments: argparse.Namespace, usual: Iterable[str]) -> Iterator[tuple[Path, dict]]:
    """The file of pairs, and each model's folder."""
    quiet_transformers()
    if not arguments.random:
        yield arguments.data, {model: folder_of(model) for model in arguments.model or usual}
        return
    import random_models

    with TemporaryDirectory() as scratch:
        yield random_models.write(Path(scratch), arguments.model)


def quiet_transformers() -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def plain_network(folder: Path) -> tuple[Any, Any]:
    """A classifier as `transformers` loads it, and its tokenizer. Any new head is seeded."""
    import torch
    import transformers

    quiet_transformers()
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=3, dtype=torch.float32, use_kernels=False
    )
    return network, transformers.AutoTokenizer.from_pretrained(folder)


def true_at_a_tenth(true: pd.Series, support: pd.Series) -> float:
    """The share of true claims that are accepted where a tenth of the false ones pass."""
    return float(true_accepted(support.to_numpy(), true.to_numpy(bool), (~true).sum() // 10))


def megabytes(max_rss: int) -> int:
    return round(max_rss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def apart(function: Callable[..., None], *arguments: object) -> None:
    """Call it in a process of its own, because a child's peak memory starts from its parent's."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(f"{function.__name__} failed.")


def timed_python(folder: Path, arguments: str) -> dict[str, float]:
    """The time and peak memory of `python ARGUMENTS` in that folder."""
    started = time.perf_counter()
    command = [sys.executable, *arguments.split()]
    # DVC's stages call `python`, which has to be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, env=os.environ | {"PATH": path}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {arguments} failed.")
    seconds, peak = round(time.perf_counter() - started, 1), megabytes(usage.ru_maxrss)
    print(f"{seconds:>7} s{peak:>7,} MB  python {arguments}", flush=True)
    return {"seconds": seconds, "peak_megabytes": peak}


def peak_megabytes() -> int:
    """Of this process's GPU if it uses one, and else of its memory."""
    import torch

    if torch.cuda.is_initialized():
        return round(torch.cuda.max_memory_allocated() / 1e6)
    return megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def wait_for_device() -> None:
    import torch

    if torch.accelerator.is_available():
        torch.accelerator.synchronize()


def hardware() -> str:
    import torch

    from nlibias.models.hardware import choose_device, device_name

    if (device := choose_device()).type == "cuda":
        return device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()}, {torch.get_num_threads()} threads"
