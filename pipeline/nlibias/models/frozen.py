"""Encoder layers that are set up once, for a model that will only predict.

Autocast copies every matrix on each call, which takes longer than scoring a few pairs, and a
CPU then rearranges it for each product. Both are done here ahead of time.
"""

from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn

from nlibias.models.hardware import cpu_has_bfloat16

_USUAL_TOKENS = 1024  # a hint for the layout; any number works


class ArrangedLinear(nn.Module):
    """A linear layer in oneDNN's layout, with the operators that `torch.compile` would use."""

    def __init__(self, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), _USUAL_TOKENS)
        self.bias, self.gelu = None if bias is None else bias.detach(), gelu
        self.eval()  # a copy is made by this method too, and must not turn dropout on

    def forward(self, states: Tensor) -> Tensor:
        activation, approximation = ("gelu", "none") if self.gelu else ("none", "")
        return torch.ops.mkldnn._linear_pointwise(
            states.to(self.weight.dtype), self.weight, self.bias, activation, [], approximation
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """That layout cannot be pickled or copied."""
        return ArrangedLinear, (self.weight.to_dense(), self.bias, self.gelu)


def _gains_by_arranging(weight: Tensor) -> bool:
    """Without AVX-512, PyTorch's usual products are faster than oneDNN's."""
    has_avx512 = weight.is_cpu and torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_half = weight.dtype == torch.bfloat16 and cpu_has_bfloat16()
    is_native = is_half or weight.dtype == torch.float32
    return has_avx512 and is_native and torch.backends.mkldnn.is_available()


def freeze_layers(
    layers: list[Any], precision: torch.dtype, widening: tuple[str, str] | None
) -> None:
    """`widening` names a layer's widest linear layer and its activation, which are done as one.

    The last layer keeps its usual layout, since a fast pass may read its weights.
    """
    for layer in layers:
        for name in [name for name, m in layer.named_modules() if isinstance(m, nn.Linear)]:
            linear = layer.get_submodule(name).to(precision)
            if layer is layers[-1] or not _gains_by_arranging(linear.weight):
                continue
            gelu = False
            if widening and name == widening[0]:
                gelu = type(attrgetter(widening[1])(layer)).__name__ == "GELUActivation"
                if gelu:
                    layer.set_submodule(widening[1], nn.Identity())
            layer.set_submodule(name, ArrangedLinear(linear.weight, linear.bias, gelu))
        layer.eval()
