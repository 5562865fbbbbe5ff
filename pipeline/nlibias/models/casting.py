"""Copies in half precision, made in fewer calls than autocast would take.

Autocast copies each weight, bias and input on its own, and each gradient back. A GPU spends longer
on starting such a call than on doing it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


def _autocast_type(values: Tensor) -> torch.dtype | None:
    device = values.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None


def for_products(values: Tensor) -> Tensor:
    """Return the values in the type to which autocast would copy them for each of their uses."""
    return values.to(_autocast_type(values) or values.dtype)


class _Together(torch.autograd.Function):
    """Copy tensors of one type to another."""

    @staticmethod
    def forward(context: Any, precision: torch.dtype, *tensors: Tensor) -> tuple[Tensor, ...]:
        context.set_materialize_grads(False)  # so that an unused weight has no gradient, as usual
        context.precision = tensors[0].dtype
        copies = [torch.empty_like(tensor, dtype=precision) for tensor in tensors]
        torch._foreach_copy_(copies, tensors)
        return tuple(copies)

    @staticmethod
    def backward(context: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        given = [gradient for gradient in gradients if gradient is not None]
        copies = iter(_Together.apply(context.precision, *given) if given else ())
        return None, *(None if gradient is None else next(copies) for gradient in gradients)


def linear_layers(layer: nn.Module) -> dict[str, nn.Linear]:
    return {name: part for name, part in layer.named_modules() if isinstance(part, nn.Linear)}


@contextmanager
def cast_together(layers: Iterable[nn.Module]) -> Iterator[None]:
    """Under autocast, give the linear layers copies of their trainable weights, cast at once."""
    owned = [
        (part, name, weight)
        for layer in layers
        for part in linear_layers(layer).values()
        for name, weight in part.named_parameters(recurse=False)
        if weight.requires_grad and _autocast_type(weight)
    ]
    weights = [weight for *_, weight in owned]
    copies = _Together.apply(_autocast_type(weights[0]), *weights) if weights else ()
    for (part, name, _), copy in zip(owned, copies, strict=True):
        vars(part)[name] = copy  # which is found before the parameter of that name
    try:
        yield
    finally:
        for part, name, _ in owned:
            del vars(part)[name]
