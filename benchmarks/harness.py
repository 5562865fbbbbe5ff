"""What the benchmarks have in common: real pairs, pretrained models and the machine's name."""

import argparse
import platform
import re
import resource
import sys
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
