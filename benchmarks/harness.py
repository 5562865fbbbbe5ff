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
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from nlibias import read_pairs
from nlibias.data.download import model_folder

ROOT = Path(__file__).parent.parent
# Each with how many times more pairs it gets, so that both are timed for long enough.
MODELS = {"google-bert/bert-base-uncased": 1, "sentence-transformers/all-MiniLM-L6-v2": 3}
_MNLI = (ROOT / "data/raw/mnli_train", ROOT.parent / "shared/data/mnli_train.parquet")


def parser(description: str | None) -> argparse.ArgumentParser:
    found = next((path for path in _MNLI if path.exists()), None)
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", default=found, required=not found, help="a file of MNLI pairs")
    return result


def sample(data: Path, rows: int) -> pd.DataFrame:
    pairs = read_pairs(data)
    return pairs.sample(rows, random_state=0, replace=rows > len(pairs)).reset_index(drop=True)


def folder_of(model: str) -> Path:
    return model_folder(model, None, "the model's name")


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
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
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

    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()}, {torch.get_num_threads()} threads"
