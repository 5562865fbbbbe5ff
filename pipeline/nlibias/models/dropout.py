"""Dropout that is quicker on a CPU, where drawing the mask costs more than the rest."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LEVELS = 2**16


def dropout(values: Tensor, rate: float) -> Tensor:
    """Each 64-bit random number decides four entries, so the rate is rounded to 1/65,536."""
    dropped = round(rate * _LEVELS)
    if not values.is_cpu or dropped in (0, _LEVELS):
        return F.dropout(values, rate)
    bits = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: values.numel()].view(values.shape)
    kept = draws.ge_(dropped - _LEVELS // 2).to(values.dtype)
    return values * kept * (_LEVELS / (_LEVELS - dropped))


class Dropout(nn.Dropout):
    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def use_quick_dropout(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, Dropout(child.p).train(child.training))
