"""Encoder layers that are set up once, for a model that will only predict.

Autocast copies every matrix on each call, which takes longer than scoring a few pairs, and a
CPU then rearranges it for each product. Both are done here ahead of time.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from nlibias.models.casting import linear_layers
from nlibias.models.hardware import cpu_has_bfloat16

_USUAL_TOKENS = 1024  # a hint for the layout; any number works


class Parts(NamedTuple):
    """A family's names for the modules of a layer that are fused, or that must be left alone."""

    widening: tuple[str, ...] = ()  # the widest linear layer, and the activation that follows
    projections: tuple[str, ...] = ()  # to the queries, keys and values of the same states
    kept: tuple[str, ...] = ()  # left alone in the last layer, where a pass reads their weights


class ArrangedLinear(nn.Module):
    """A linear layer in oneDNN's layout, with the operators that `torch.compile` would use."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_TOKENS)
        self.bias, self.gelu = None if bias is None else bias.detach(), gelu
        self.eval()  # a copy is made by this method too, and must not turn dropout on

    def forward(self, states: Tensor) -> Tensor:
        activation, approximation = ("gelu", "none") if self.gelu else ("none", "")
        return torch.ops.mkldnn._linear_pointwise.default(
            states.to(self.weight.dtype), self.weight, self.bias, activation, [], approximation
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """That layout cannot be pickled or copied."""
        return type(self), (self.weight.to_dense(), self.bias, self.gelu)


class Projections(ArrangedLinear):
    """The projections to queries, keys and values, stacked into one linear layer."""


def _gains_by_arranging(weight: Tensor) -> bool:
    """Without AVX-512, PyTorch's usual products are faster than oneDNN's."""
    has_avx512 = weight.is_cpu and torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_half = weight.dtype == torch.bfloat16 and cpu_has_bfloat16()
    is_native = is_half or weight.dtype == torch.float32
    return has_avx512 and is_native and torch.backends.mkldnn.is_available()


def _arrange(layer: nn.Module, parts: Parts, is_last: bool) -> None:
    linear = linear_layers(layer)
    if is_last:
        linear = {name: part for name, part in linear.items() if name not in parts.kept}
    elif parts.projections:
        three = [linear.pop(name) for name in parts.projections]
        weight, bias = torch.cat([m.weight for m in three]), torch.cat([m.bias for m in three])
        stacked = Projections(weight, bias)
        for name in parts.projections:
            layer.set_submodule(name, stacked)
    for name, part in linear.items():
        activation = parts.widening[1] if name in parts.widening else ""
        if gelu := type(layer.get_submodule(activation)).__name__ == "GELUActivation":
            layer.set_submodule(activation, nn.Identity())
        layer.set_submodule(name, ArrangedLinear(part.weight, part.bias, gelu))


def freeze_layers(layers: list[Any], precision: torch.dtype, parts: Parts) -> None:
    for layer in layers:
        weights = [part.to(precision).weight for part in linear_layers(layer).values()]
        if all(map(_gains_by_arranging, weights)):
            _arrange(layer, parts, is_last=layer is layers[-1])
        layer.eval()
