"""Models that encode each sentence alone: the BiLSTM and the Siamese bag of words."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor, nn

from nlibias.core.labels import BINARY
from nlibias.core.words import needs_word_breaks, words
from nlibias.data.stress import phrase_tail
from nlibias.models.base import Output, PairModel
from nlibias.models.dropout import Dropout
from nlibias.models.encoded import Encoded, Windows, shorten, windows
from nlibias.models.hardware import choose_precision, to_device
from nlibias.models.manifest import write_manifest
from nlibias.models.packing import Tokens, pack
from nlibias.models.recurrence import Steps, both_ways
from nlibias.models.scaling import StandardColumns, UnitColumns
from nlibias.runtime.files import full_disk_named, write_json
from nlibias.runtime.paths import VOCABULARY, WEIGHTS

UNKNOWN = 0  # its vector is zero and stays so


class Representation(NamedTuple):
    """What the encoder made of a batch: all the premises, then all the hypotheses."""

    words: Tensor  # a row per token
    sentences: Tensor


def pair_features(sentences: Tensor) -> Tensor:
    first, second = sentences.chunk(2)
    return torch.cat([first, second, first - second, first * second], dim=-1)


class SentenceModel(PairModel):
    """Word vectors and a vocabulary. Row i + 1 of `vectors` belongs to word i."""

    kind: str

    def __init__(
        self, vocabulary: list[str], vectors: Tensor, max_length: int, binary: bool, **sizes: Any
    ) -> None:
        super().__init__()
        if binary:
            self.labels, sizes["binary"] = BINARY, True
        self.vocabulary, self.max_length, self.sizes = vocabulary, max_length, sizes
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=False, padding_idx=UNKNOWN)
        self.words_of = words  # the loader gives a model of release 0.2 the rule that it learned by
        self._ids = {word: index for index, word in enumerate(vocabulary, start=1)}

    @property
    def embeddings(self) -> nn.Module:
        return self.embedding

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
            return [self._ids.get(word, UNKNOWN) for word in self.words_of(text)] or [UNKNOWN]

        def build(premise: str, hypothesis: str, phrase: str) -> tuple[list, list, bool]:
            first, second = ids(premise), ids(hypothesis)
            keep = len(self.words_of(phrase_tail(hypothesis, phrase))) if phrase else 0
            cut = max(len(first), len(second)) > self.max_length
            return first[: self.max_length], shorten(second, self.max_length, keep), cut

        added = [""] * len(premises) if phrases is None else phrases
        return Encoded.of(map(build, premises, hypotheses, added))

    def encode_windows(self, premises: Sequence[str], hypotheses: Sequence[str]) -> Windows:
        parts = [windows(self.words_of(premise), self.max_length) for premise in premises]
        firsts = [" ".join(window) for part in parts for window in part]
        seconds = [text for text, part in zip(hypotheses, parts, strict=True) for _ in part]
        cut = [len(self.words_of(text)) > self.max_length for text in hypotheses]
        return Windows(self.encode(firsts, seconds), [len(part) for part in parts], cut)

    def collate(self, encoded: Encoded, rows: NDArray[np.int64]) -> Tokens:
        """Return a batch of sentences: all the premises, and then all the hypotheses."""
        starts, splits = encoded.starts[rows], encoded.splits[rows]
        lengths = np.concatenate([splits, encoded.lengths[rows] - splits])
        apart = Encoded(encoded.ids, np.concatenate([starts, starts + splits]), lengths, lengths)
        share = 0.5 if self.device.type == "cpu" else 0.0
        return pack(apart, np.arange(len(apart)), share, few_shapes=self.few_shapes)

    def save(self, folder: Path) -> None:
        has_breaks = self.words_of is words and needs_word_breaks(" ".join(self.vocabulary))
        breaks = {"word_breaks": True} if has_breaks else {}
        write_manifest(folder, self.kind, max_length=self.max_length, **self.sizes, **breaks)
        write_json(folder / VOCABULARY, self.vocabulary)
        with full_disk_named(folder):
            save_file({k: v.contiguous() for k, v in self.state_dict().items()}, folder / WEIGHTS)


class BagOfWords(SentenceModel):
    """The weak model of Yaghoobzadeh et al. 2021, whose mistakes mark the forgettables."""

    kind = "bow"

    def __init__(
        self,
        vocabulary: list[str],
        vectors: Tensor,
        max_length: int,
        hidden: int,
        mlp: int,
        binary: bool = False,
    ) -> None:
        super().__init__(vocabulary, vectors, max_length, binary, hidden=hidden, mlp=mlp)
        self.project = nn.Linear(vectors.shape[1], hidden)
        self.mlp = nn.Sequential(nn.Linear(4 * hidden, mlp), nn.Tanh(), nn.LayerNorm(mlp))
        self.output = nn.Linear(mlp, len(self.labels))

    def forward(self, batch: Tokens) -> Output:
        # A word's projection does not depend on its sentence: compute it once per batch.
        distinct, places = batch.ids.unique(return_inverse=True)
        table = torch.tanh(self.project(self.embedding(distinct)))
        p, h = F.embedding_bag(places, table, batch.bounds[:-1].long(), mode="mean").chunk(2)
        features = self.mlp(torch.cat([p * h, (p - h).abs(), p, h], dim=-1))
        return Output(self.output(features), features)


class BidirectionalLayer(nn.Module):
    """Equal to nn.LSTM(bidirectional=True) on packed sequences."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.left_to_right = nn.LSTM(size, hidden, batch_first=True)
        self.right_to_left = nn.LSTM(size, hidden, batch_first=True)

    def forward(self, states: Tensor, batch: Tokens) -> Tensor:
        if states.is_cpu:
            return both_ways((self.left_to_right, self.right_to_left), states, batch)
        return self.padded(states, batch) if states.is_mps else self.packed(states, batch)

    def packed(self, states: Tensor, batch: Tokens) -> Tensor:
        """Take both directions through the real tokens in one call, which cuDNN can do."""
        steps = Steps.of(batch)
        start = states.new_zeros(2, len(batch.focus), self.left_to_right.hidden_size)
        left_to_right = [steps.order[: len(states)] // 2, steps.places[::2].contiguous()]
        order, places = to_device(left_to_right, states.device)
        with warnings.catch_warnings():  # cuDNN copies the two directions' weights into one block
            warnings.filterwarnings("ignore", "RNN module weights are not part")
            found = torch.lstm(
                states.index_select(0, order),
                torch.tensor(steps.sizes),
                [start, start],
                list(self.parameters()),
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=self.training,
                bidirectional=True,
            )
        return found[0].index_select(0, places)

    def padded(self, states: Tensor, batch: Tokens) -> Tensor:
        """Run each direction so that it meets the padding last, where it changes no real state."""

        def run(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
            return batch.ungrouped([lstm(group)[0] for group in batch.grouped(inputs)])

        mirror = batch.bounds[1:][batch.owner] - 1 - batch.position
        backward = run(self.right_to_left, states.index_select(0, mirror)).index_select(0, mirror)
        return torch.cat([run(self.left_to_right, states), backward], dim=-1)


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
        pair_dropout: bool = True,
        head: int = 0,
        binary: bool = False,
        scaled: bool = False,
    ) -> None:
        sizes = {"hidden": hidden, "mlp": mlp, "layers": layers, "dropout": dropout}
        super().__init__(vocabulary, vectors, max_length, binary, **sizes)
        if not pair_dropout:
            self.sizes["pair_dropout"] = False
        inputs = [vectors.shape[1]] + [vectors.shape[1] + 2 * hidden] * (layers - 1)
        self.layers = nn.ModuleList(BidirectionalLayer(size, hidden) for size in inputs)
        self.dropout = Dropout(dropout)
        self.pair_dropout = Dropout(dropout) if pair_dropout else nn.Identity()
        self.mlp = nn.Sequential(nn.Linear(8 * hidden, mlp), nn.ReLU())
        self.norm: Any = nn.Identity()
        self.new_classifier(head)
        if normalised:
            self.normalise_features()
        if scaled:
            self.scale_features()

    def precision_on(self, device: torch.device) -> torch.dtype:
        """On a GPU its time goes on launching small steps, so half precision would save nothing."""
        width = 2 * self.sizes["hidden"] if device.type == "cpu" else 0
        return self.frozen_in or choose_precision(device, width)

    def new_classifier(self, head: int) -> None:
        """Random layers on the pair's vector: `head` ReLU units if any, and then the output."""
        self.head = nn.Linear(self.sizes["mlp"], head) if head else None
        self.output = nn.Linear(head or self.sizes["mlp"], len(self.labels))
        self.sizes.pop("head", None)
        if head:
            self.sizes["head"] = head

    def normalise_features(self) -> None:
        """Give each feature of the pair mean 0 and variance 1, before the dropout."""
        self.norm = StandardColumns(self.sizes["mlp"])
        self.sizes["normalised"] = True

    def scale_features(self) -> None:
        """Give each feature of the pair length 1 over a batch, after the dropout."""
        self.norm = UnitColumns(self.sizes["mlp"], self.dropout)
        self.sizes["scaled"] = True

    def read(self, batch: Tokens) -> Representation:
        real, batch = len(batch.ids), batch.filled()
        vectors = self.embedding(batch.ids)
        inputs = self.dropout(vectors)
        states = total = self.layers[0](inputs, batch)
        for layer in list(self.layers)[1:]:
            states = layer(torch.cat([total, inputs], dim=-1), batch)
            total = total + states
        return Representation(vectors[:real], batch.means(states))

    def unscaled_vector(self, representation: Representation) -> Tensor:
        return self.mlp(self.pair_dropout(pair_features(representation.sentences)))

    def pair_vector(self, representation: Representation) -> Tensor:
        vector = self.norm(self.unscaled_vector(representation))
        return vector if isinstance(self.norm, UnitColumns) else self.dropout(vector)

    def after_head(self, sums: Tensor) -> Output:
        """Apply the rest of the classifier to what its ReLU units receive."""
        features = self.dropout(sums.relu())
        return Output(self.output(features), features)

    def from_vector(self, vector: Tensor) -> Output:
        if self.head is None:
            return Output(self.output(vector), vector)
        return self.after_head(self.head(vector))

    def classify(self, representation: Representation) -> Output:
        return self.from_vector(self.pair_vector(representation))

    def forward(self, batch: Tokens) -> Output:
        return self.classify(self.read(batch))


SENTENCE_MODELS: dict[str, type[SentenceModel]] = {"bow": BagOfWords, "bilstm": BiLSTM}
