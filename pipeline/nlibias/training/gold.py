"""Gold labels as a model's own outputs, whatever their number and order."""

from dataclasses import dataclass, replace

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from nlibias.core.labels import ENTAILMENT, LABELS, NON_ENTAILMENT
from nlibias.runtime.errors import InputError

EITHER = -1  # a non-entailment, for a model that tells neutral from contradiction


@dataclass(frozen=True)
class Gold:
    ids: Tensor  # each row's output, or EITHER
    entailment: int = 0  # the output that stands for it
    outputs: int = 3
    has_either: bool = False  # in the whole table, so that no batch has to be searched

    @classmethod
    def of(cls, rows: pd.DataFrame, labels: tuple[str, ...]) -> "Gold":
        """Build it for a model's labels.

        One with two takes neutral and contradiction as non-entailment.
        """
        if not (known := rows["label"].isin(LABELS)).all():
            raise InputError(
                f"A training row has the label {rows['label'][~known].iloc[0]!r}. "
                f"Each needs one of {', '.join(LABELS)}."
            )
        ids = torch.tensor(pd.Index(labels).get_indexer(rows["label"]))
        ids[ids < 0] = labels.index(NON_ENTAILMENT) if NON_ENTAILMENT in labels else EITHER
        return cls(ids, labels.index(ENTAILMENT), len(labels), bool((ids == EITHER).any()))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Tensor) -> "Gold":
        return replace(self, ids=self.ids[rows])

    def exact(self) -> Tensor:
        """Return the ids, for a loss that needs one output for each row."""
        if self.has_either:
            raise InputError(
                "The objective reads `labels`, but some rows say only non-entailment and the "
                "model has three labels. Write its loss with `batch.gold.cross_entropy`."
            )
        return self.ids

    def allowed(self) -> Tensor:
        """(rows, outputs): the outputs that would be right."""
        outputs, ids = torch.arange(self.outputs, device=self.ids.device), self.ids[:, None]
        return (ids == outputs) | ((ids == EITHER) & (outputs != self.entailment))

    def is_right(self, logits: Tensor) -> Tensor:
        return self.allowed().gather(1, logits.argmax(dim=1, keepdim=True))[:, 0]

    def probability(self, log_probabilities: Tensor) -> Tensor:
        """Return what some model gives each row's gold label."""
        return (log_probabilities.exp() * self.allowed()).sum(dim=1).clamp(max=1)

    def cross_entropy(self, logits: Tensor, *, each: bool = False) -> Tensor:
        """Return the mean loss, or each row's.

        For EITHER it is −log(P(neutral) + P(contradiction)).
        """
        if not self.has_either:
            return F.cross_entropy(logits, self.ids, reduction="none" if each else "mean")
        logits = logits.float()
        losses = logits.logsumexp(1) - logits.masked_fill(~self.allowed(), -torch.inf).logsumexp(1)
        return losses if each else losses.mean()
