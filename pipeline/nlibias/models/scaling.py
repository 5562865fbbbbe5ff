"""The two ways in which HEX scales each feature over the rows of a batch.

In prediction both use statistics that were stored during training, so that a row's answer never
depends on its batch. `over_batch` uses those of the rows that it is given, as training does.
"""

import torch
from torch import Tensor, nn

_MOMENTUM = 0.02  # the weight of each new batch in the stored statistics
_LEAST_SQUARED_LENGTH = 1e-12  # as in TensorFlow's l2_normalize


def unit_columns(features: Tensor) -> Tensor:
    """Scale each column of (rows, features) to length 1, without centring it."""
    features = features.float()
    return features * features.square().sum(dim=0).clamp(min=_LEAST_SQUARED_LENGTH).rsqrt()


class StandardColumns(nn.BatchNorm1d):
    """Gives each feature mean 0 and variance 1."""

    def __init__(self, size: int) -> None:
        # ReLU leaves some columns almost always 0. A large epsilon keeps their rare values small.
        super().__init__(size, eps=1e-3, momentum=_MOMENTUM, affine=False)

    def over_batch(self, features: Tensor) -> Tensor:
        variance, mean = torch.var_mean(features, dim=0, correction=0)
        return (features - mean) * (variance + self.eps).rsqrt()


class UnitColumns(nn.Module):
    """Applies dropout, and then gives each feature length 1, as Zhou and Bansal's code does.

    In prediction a row is scaled as if the rest of its batch were average training rows.
    """

    def __init__(self, size: int, dropout: nn.Module) -> None:
        super().__init__()
        self.dropout = dropout
        # What the other rows of a batch add to each column's squared length, without dropout.
        self.others = nn.Buffer(torch.zeros(size))

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            squared_lengths = features.square() + self.others
            return features * squared_lengths.clamp(min=_LEAST_SQUARED_LENGTH).rsqrt()
        mean_squares = features.detach().float().square().mean(dim=0)
        self.others.lerp_(mean_squares * (len(features) - 1), _MOMENTUM)
        return unit_columns(self.dropout(features))

    def over_batch(self, features: Tensor) -> Tensor:
        return unit_columns(features)
