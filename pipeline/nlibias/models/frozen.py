"""Encoder layers that are set up once, for a model that will only predict.

Autocast copies every matrix on each call, which takes longer than scoring a few pairs, and a
CPU then rearranges it for each product. Both are done here ahead of time, and each linear layer
gets the fastest product that this CPU has.
"""

from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn

from nlibias.models import strassen
from nlibias.models.hardware import cpu_has_bfloat16

_USUAL_TOKENS = 1024  # a hint for the layout; any number works
_STRASSEN_WIDTH = 384  # a narrower matrix gains nothing


class ArrangedLinear(nn.Module):
    """A linear layer in oneDNN's layout, with the operators that `torch.compile` would use."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_TOKENS)
        self.bias, self.gelu = None if bias is None else bias.detach(), gelu

    def forward(self, states: Tensor) -> Tensor:
        activation, approximation = ("gelu", "none") if self.gelu else ("none", "")
        return torch.ops.mkldnn._linear_pointwise(
            states.to(self.weight.dtype), self.weight, self.bias, activation, [], approximation
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """That layout cannot be pickled or copied."""
        return ArrangedLinear, (self.weight.to_dense(), self.bias, self.gelu)


class StrassenLinear(nn.Module):
    """For a CPU whose products are slow beside its sums."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self.weight, self.gelu = weight.detach(), gelu
        self.bias = None if bias is None else bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        result = strassen.linear(states.detach(), self.weight, self.bias)
        return torch.ops.aten.gelu_(result) if self.gelu else result


def _frozen_kind(weight: Tensor) -> type[nn.Module] | None:
    """Without AVX-512, PyTorch's usual products are faster than oneDNN's."""
    capability = torch.backends.cpu.get_cpu_capability() if weight.is_cpu else None
    is_single = weight.dtype == torch.float32
    if capability == "AVX512" and torch.backends.mkldnn.is_available():
        is_native = is_single or (weight.dtype == torch.bfloat16 and cpu_has_bfloat16())
        return ArrangedLinear if is_native else None
    pays = capability == "AVX2" and is_single and min(weight.shape) >= _STRASSEN_WIDTH
    return StrassenLinear if pays else None


def freeze_layers(
    layers: list[Any], precision: torch.dtype, widening: tuple[str, str] | None
) -> None:
    """`widening` names a layer's widest linear layer and its activation, which are done as one.

    The last layer keeps its usual layout, since a fast pass may read its weights.
    """
    for layer in layers:
        for name in [name for name, m in layer.named_modules() if isinstance(m, nn.Linear)]:
            linear = layer.get_submodule(name).to(precision)
            if layer is layers[-1] or not (kind := _frozen_kind(linear.weight)):
                continue
            gelu = False
            if widening and name == widening[0]:
                gelu = type(attrgetter(widening[1])(layer)).__name__ == "GELUActivation"
                if gelu:
                    layer.set_submodule(widening[1], nn.Identity())
            layer.set_submodule(name, kind(linear.weight, linear.bias, gelu))
        layer.eval()
