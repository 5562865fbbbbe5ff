"""What the loop and the predictor need of any model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nlibias.core.labels import THREE_WAY
from nlibias.models.hardware import choose_precision
from nlibias.runtime.files import write_json

MANIFEST = "nlibias.json"
FORMAT = 4
# The format that a setting needs. Format 1 promises the outputs of THREE_WAY, and a reader of
# format 2 cannot build a BiLSTM with the next two, nor one of format 3 a model with two labels.
_NEEDS_FORMAT = {"origin": 2, "pair_dropout": 3, "head": 3, "binary": 4}

T = TypeVar("T")


@dataclass(frozen=True)
class Encoded:
    """Token ids of many pairs, end to end with no padding."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    splits: NDArray[np.int64]  # where the premise's part of each pair ends
    truncated: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[list[int], list[int], bool]]) -> "Encoded":
        """From each pair's first part, second part, and whether it was cut."""
        shapes = []

        def parts() -> Iterator[list[int]]:
            for first, second, cut in pairs:
                shapes.append((len(first), len(second), cut))
                yield first + second

        ids = np.fromiter(chain.from_iterable(parts()), dtype=np.int32)
        first, second, cut = np.array(shapes, dtype=np.int64).reshape(-1, 3).T
        lengths = first + second
        return cls(ids, np.cumsum(lengths) - lengths, lengths, first, int(cut.sum()))

    def __len__(self) -> int:
        return len(self.lengths)

    def row(self, index: int) -> NDArray[np.int32]:
        return self.ids[self.starts[index] : self.starts[index] + self.lengths[index]]


class Windows(NamedTuple):
    encoded: Encoded  # a row per window
    counts: list[int]  # each pair's number of windows
    cut: list[bool]  # whether each pair's hypothesis had to be cut even so


class Output(NamedTuple):
    logits: Tensor
    features: Tensor  # what the last linear layer reads


class PairModel(nn.Module):
    """Text → `encode` (once) → `collate` (a batch) → `forward`."""

    labels: tuple[str, ...] = THREE_WAY  # two or three, in the order of the outputs
    has_lone_score = False  # its one output stands for the first label, and the second is 0
    # If it came fine-tuned: the `steps` that it has had here, and the hash of its first `weights`.
    origin: dict[str, Any] | None = None
    notes: Sequence[str] = ()  # what the loader had to assume
    width = 0  # of a transformer's matrices, which decides whether half precision pays
    is_packed = False  # a fast pass: padding costs it nothing, and threads can share it
    needs_float32 = False  # whatever the hardware and the environment say
    frozen_in: torch.dtype | None = None  # the precision that `freeze` fixed

    @property
    def classifier(self) -> nn.Linear:
        """The last linear layer."""
        raise NotImplementedError

    @property
    def embeddings(self) -> nn.Module:
        """The table of word vectors."""
        raise NotImplementedError

    def encode(
        self,
        premises: Sequence[str],
        hypotheses: Sequence[str],
        phrases: Sequence[str] | None = None,
    ) -> Encoded:
        """`phrases` are Stress phrases at the end of the hypotheses, which truncation keeps."""
        raise NotImplementedError

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        """As `encode`, but a premise that does not fit becomes several overlapping parts."""
        raise NotImplementedError

    def collate(self, encoded: Encoded, rows: NDArray[np.int64]) -> Any:
        raise NotImplementedError

    def freeze(self, precision: torch.dtype) -> None:
        """Get ready to predict on this device. The model is not trained or saved afterwards."""
        self.frozen_in = precision

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def few_shapes(self) -> bool:
        """Whether its device compiles a graph for each shape."""
        return self.device.type == "mps"

    def precision_on(self, device: torch.device) -> torch.dtype:
        if self.needs_float32:
            return torch.float32
        return self.frozen_in or choose_precision(device, self.width)


def write_manifest(folder: Path, kind: str, **settings: Any) -> None:
    """In the oldest format that can hold the settings."""
    version = max((_NEEDS_FORMAT.get(key, 1) for key in settings), default=1)
    write_json(folder / MANIFEST, {"format": version, "kind": kind, **settings})


def shorten(ids: list[int], length: int, keep: int = 0) -> list[int]:
    """Cut a text's ids to a length, sparing the last `keep` of them."""
    if len(ids) <= length:
        return ids
    keep = min(keep, length)
    return ids[: length - keep] + ids[len(ids) - keep :]


def windows(items: list[T], size: int) -> list[list[T]]:
    """Neighbours share a quarter, so that any span of that length is whole in some window."""
    last = max(0, len(items) - size)
    return [items[start : start + size] for start in (*range(0, last, size - size // 4), last)]


def to_device(value: T, device: torch.device) -> T:
    """Move the tensors in a batch, without waiting for a GPU."""
    moved: Any = value
    if device.type == "cpu":
        return value
    if isinstance(value, Tensor):
        cuda = device.type == "cuda"
        moved = (value.pin_memory() if cuda else value).to(device, non_blocking=cuda)
    elif isinstance(value, list):
        moved = [to_device(item, device) for item in value]
    elif isinstance(value, dict):
        moved = {key: to_device(item, device) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: to_device(getattr(value, f.name), device) for f in fields(value)}
        moved = replace(value, **parts)
    return moved
