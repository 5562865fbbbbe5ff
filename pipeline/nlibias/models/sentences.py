"""Models that encode each sentence alone: the BiLSTM and the Siamese bag of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor, nn

from nlibias.common.files import write_json
from nlibias.data.text.phrases import phrase_tail
from nlibias.data.text.words import words
from nlibias.models.base import Encoded, Output, PairModel, shorten, write_manifest

UNKNOWN = 0  # also pads; its vector is zero and stays so
WEIGHTS = "model.safetensors"
VOCABULARY = "vocabulary.json"


@dataclass(frozen=True)
class Sentences:
    """One side of a batch, padded to its longest sentence."""

    ids: Tensor
    mask: Tensor


class Reading(NamedTuple):
    """What the encoder made of one side of a batch."""

    words: Tensor  # (pairs, length, size)
    mask: Tensor
    vector: Tensor


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def pair_features(first: Tensor, second: Tensor) -> Tensor:
    return torch.cat([first, second, first - second, first * second], dim=-1)


class SentenceModel(PairModel):
    """Word vectors and a vocabulary. Row i + 1 of `vectors` belongs to word i."""

    kind: str

    def __init__(self, vocabulary: list[str], vectors: Tensor, max_length: int, **sizes: Any):
        super().__init__()
        self.vocabulary, self.max_length, self.sizes = vocabulary, max_length, sizes
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False, padding_idx=UNKNOWN)
        self._ids = {word: index for index, word in enumerate(vocabulary, start=1)}

    @property
    def classifier(self) -> nn.Linear:
        return self.output  # type: ignore[return-value]

    def encode(
        self,
        premises: Sequence[str],
        hypotheses: Sequence[str],
        phrases: Sequence[str] | None = None,
    ) -> Encoded:
        @cache
        def ids(text: str) -> list[int]:
            return [self._ids.get(word, UNKNOWN) for word in words(text)] or [UNKNOWN]

        def build(premise: str, hypothesis: str, phrase: str) -> tuple[list, list, bool]:
            first, second = ids(premise), ids(hypothesis)
            keep = len(words(phrase_tail(hypothesis, phrase))) if phrase else 0
            cut = max(len(first), len(second)) > self.max_length
            return first[: self.max_length], shorten(second, self.max_length, keep), cut

        added = [""] * len(premises) if phrases is None else phrases
        return Encoded.of(map(build, premises, hypotheses, added))

    def collate(self, encoded: Encoded, rows: NDArray[np.int64]) -> list[Sentences]:
        def side(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> Sentences:
            offsets = np.arange(lengths.max())
            mask = offsets < lengths[:, None]
            ids = encoded.ids[starts[:, None] + offsets * mask] * mask
            return Sentences(torch.from_numpy(ids).long(), torch.from_numpy(mask))

        starts, splits = encoded.starts[rows], encoded.splits[rows]
        return [side(starts, splits), side(starts + splits, encoded.lengths[rows] - splits)]

    def save(self, folder: Path) -> None:
        write_manifest(folder, self.kind, max_length=self.max_length, **self.sizes)
        write_json(folder / VOCABULARY, self.vocabulary)
        save_file({k: v.contiguous() for k, v in self.state_dict().items()}, folder / WEIGHTS)


class BagOfWords(SentenceModel):
    """The weak model of Yaghoobzadeh et al. 2021, whose mistakes mark the forgettables."""

    kind = "bow"

    def __init__(
        self, vocabulary: list[str], vectors: Tensor, max_length: int, hidden: int, mlp: int
    ) -> None:
        super().__init__(vocabulary, vectors, max_length, hidden=hidden, mlp=mlp)
        self.project = nn.Linear(vectors.shape[1], hidden)
        self.mlp = nn.Sequential(nn.Linear(4 * hidden, mlp), nn.Tanh(), nn.LayerNorm(mlp))
        self.output = nn.Linear(mlp, len(self.labels))

    def forward(self, batch: list[Sentences]) -> Output:
        # A word's projection does not depend on its sentence: compute it once per batch.
        ids = torch.cat([side.ids[side.mask] for side in batch])
        lengths = torch.cat([side.mask.sum(dim=1) for side in batch])
        distinct, places = ids.unique(return_inverse=True)
        table = torch.tanh(self.project(self.embedding(distinct)))
        p, h = F.embedding_bag(places, table, lengths.cumsum(0) - lengths, mode="mean").chunk(2)
        features = self.mlp(torch.cat([p * h, (p - h).abs(), p, h], dim=-1))
        return Output(self.output(features), features)


class BidirectionalLayer(nn.Module):
    """Two LSTMs, each of which meets the padding last, so that it cannot change a real state.

    This equals nn.LSTM(bidirectional=True) on packed sequences, which a CPU runs step by step
    and several times more slowly.
    """

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(size, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(size, hidden, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        steps = torch.arange(mask.shape[1], device=mask.device)
        mirror = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - steps, steps)
        rows = torch.arange(len(mask), device=mask.device)[:, None]
        places = (rows * len(steps) + mirror).flatten()

        def flip(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, places).view(values.shape)

        backward = flip(self.right_to_left(flip(states))[0])
        return torch.cat([self.left_to_right(states)[0], backward], dim=-1)


class BiLSTM(SentenceModel):
    """The baseline of Zhou and Bansal 2020: stacked layers with shortcuts, and a mean pool."""

    kind = "bilstm"

    def __init__(
        self,
        vocabulary: list[str],
        vectors: Tensor,
        max_length: int,
        hidden: int,
        mlp: int,
        layers: int,
        dropout: float,
        normalised: bool = False,
    ) -> None:
        sizes = {"hidden": hidden, "mlp": mlp, "layers": layers, "dropout": dropout}
        super().__init__(vocabulary, vectors, max_length, **sizes)
        inputs = [vectors.shape[1]] + [vectors.shape[1] + 2 * hidden] * (layers - 1)
        self.layers = nn.ModuleList(BidirectionalLayer(size, hidden) for size in inputs)
        self.dropout = nn.Dropout(dropout)
        self.mlp = nn.Sequential(nn.Linear(8 * hidden, mlp), nn.ReLU())
        self.norm: nn.Module = nn.Identity()
        self.output = nn.Linear(mlp, len(self.labels))
        if normalised:
            self.normalise_features()

    def normalise_features(self) -> None:
        """Normalise each feature over the batch in training, and by stored statistics after."""
        self.norm = column_norm(self.output.in_features)
        self.sizes["normalised"] = True

    def read(self, side: Sentences) -> Reading:
        vectors = self.embedding(side.ids)
        inputs = self.dropout(vectors)
        states = total = self.layers[0](inputs, side.mask)
        for layer in list(self.layers)[1:]:
            states = layer(torch.cat([total, inputs], dim=-1), side.mask)
            total = total + states
        return Reading(vectors, side.mask, masked_mean(states, side.mask))

    def classify(self, premise: Reading, hypothesis: Reading) -> Output:
        pair = self.dropout(pair_features(premise.vector, hypothesis.vector))
        features = self.dropout(self.norm(self.mlp(pair)))
        return Output(self.output(features), features)

    def forward(self, batch: list[Sentences]) -> Output:
        return self.classify(*map(self.read, batch))


def column_norm(size: int) -> nn.BatchNorm1d:
    # ReLU leaves some columns almost always 0; a large epsilon keeps their rare values in range.
    return nn.BatchNorm1d(size, eps=1e-3, momentum=0.02, affine=False)


SENTENCE_MODELS: dict[str, type[SentenceModel]] = {"bow": BagOfWords, "bilstm": BiLSTM}
