"""A bidirectional LSTM layer on packed tokens, for a CPU.

PyTorch's own does a direction and a group of lengths at a time, padding included. Here one product
gives every token's gates, and one short loop takes both directions through all the sequences.

In half precision only what the products read and write is rounded. The cells, which sum over all
the steps, stay in float32, as do the gates' values.
"""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nlibias.models.packing import Tokens


class Steps(NamedTuple):
    """Tokens in the order of reading: each step has the sequences that go on, longest first."""

    sizes: list[int]
    order: Tensor  # for each direction and place, its row among (tokens × directions)
    places: Tensor  # the inverse
    previous: Tensor  # for each place after the first step, that of its sequence a step before

    @classmethod
    def of(cls, tokens: Tokens) -> "Steps":
        """Its tensors are on the CPU, wherever the tokens are."""
        lengths = torch.from_numpy(tokens.host_lengths)
        owner = torch.repeat_interleave(lengths)
        position = torch.arange(len(owner)) - (lengths.cumsum(0) - lengths)[owner]
        rank, sizes = lengths.argsort(descending=True, stable=True).argsort(), position.bincount()
        steps = torch.stack([position, lengths[owner] - 1 - position], dim=1)
        places = (sizes.cumsum(0) - sizes)[steps] + rank[owner, None]
        places = (places + torch.tensor([0, len(owner)])).flatten()
        previous = torch.arange(len(lengths), len(owner)) - sizes[:-1].repeat_interleave(sizes[1:])
        return cls(sizes.tolist(), places.argsort(), places, previous)


def _tanh_from_sigmoid(values: Tensor) -> Tensor:
    """tanh x = 2 σ(2x) − 1, so that one call of σ does all four gates."""
    return values.mul_(2).sub_(1)


class _Recurrence(torch.autograd.Function):
    """From (tokens, 2 × 4 × hidden) gates, as the input leaves them, to (tokens, 2 × hidden)."""

    @staticmethod
    def forward(context: Any, inputs: Tensor, weights: Tensor, steps: Steps) -> Tensor:
        count, hidden, sizes = len(inputs), weights.shape[2], steps.sizes
        sums = inputs.view(2 * count, -1).index_select(0, steps.order).view(2, count, -1)
        gates = torch.empty_like(sums, dtype=torch.promote_types(sums.dtype, torch.float32))
        cells, squashed, states = gates.new_empty(3, 2, count, hidden)
        parts = (sums, gates, *gates.chunk(4, dim=2), cells, squashed, states)
        across, last_cell, last_state = weights.transpose(1, 2).contiguous(), cells, None
        for size, *views in zip(sizes, *(part.split(sizes, dim=1) for part in parts), strict=True):
            summed, every, let_in, kept, new, let_out, cell, squash, state = views
            if last_state is not None:
                summed = summed.baddbmm(last_state[:, :size].to(across.dtype), across)
            every.copy_(summed).sigmoid_()
            torch.mul(let_in, _tanh_from_sigmoid(new), out=cell)
            if last_state is not None:
                cell.addcmul_(kept, last_cell[:, :size])
            last_state = torch.mul(let_out, torch.tanh(cell, out=squash), out=state)
            last_cell = cell
        context.steps = steps
        context.save_for_backward(weights, gates, cells, squashed, states)
        return states.view(2 * count, -1).index_select(0, steps.places).view(count, -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        weights, gates, cells, squashed, states = context.saved_tensors
        steps, (_, count, hidden) = context.steps, states.shape
        sizes, first = steps.sizes, steps.sizes[0]
        let_in, kept, new, let_out = gates.chunk(4, dim=2)

        # For all steps at once: how each gate's input moves its cell, or for the last its state.
        slopes, of_sigmoid = weights.new_empty(2, count, 4, hidden), torch.ops.aten.sigmoid_backward
        slopes[:, :, 0] = of_sigmoid(new, let_in)
        slopes[:, :first, 1] = 0
        slopes[:, first:, 1] = of_sigmoid(cells.index_select(1, steps.previous), kept[:, first:])
        slopes[:, :, 2] = torch.ops.aten.tanh_backward(let_in, new).div_(2)
        slopes[:, :, 3] = of_sigmoid(squashed, let_out)
        through = torch.ops.aten.tanh_backward(let_out, squashed)

        of_states = gradient.reshape(2 * count, -1).index_select(0, steps.order).view_as(states)
        of_cells, of_gates, later = states.new_zeros(2, first, hidden), slopes.flatten(2), None
        parts = (of_gates, slopes[:, :, :3], slopes[:, :, 3], of_states, through, kept)
        by_step = zip(sizes, *(part.split(sizes, dim=1) for part in parts), strict=True)
        for size, every, to_cell, to_state, of_state, factor, share in reversed(list(by_step)):
            if later is not None:
                of_state[:, : later.shape[1]] += later @ weights
            of_cell = of_cells[:, :size].addcmul_(of_state, factor)
            to_cell.mul_(of_cell[:, :, None].to(slopes.dtype))
            to_state.mul_(of_state.to(slopes.dtype))
            of_cell.mul_(share)
            later = every
        earlier = states.to(weights.dtype).index_select(1, steps.previous)
        of_weights = of_gates[:, first:].transpose(1, 2) @ earlier
        of_inputs = of_gates.view(2 * count, -1).index_select(0, steps.places)
        return of_inputs.view(count, -1), of_weights, None


def both_ways(directions: tuple[nn.LSTM, nn.LSTM], states: Tensor, tokens: Tokens) -> Tensor:
    """Return what two one-layer LSTMs give, side by side. The second reads from right to left."""
    is_half = torch.is_autocast_enabled("cpu")
    precision = torch.get_autocast_dtype("cpu") if is_half else states.dtype
    doubled = torch.tensor([1, 1, 2, 1], dtype=precision)
    doubled = doubled.repeat_interleave(directions[0].hidden_size)

    def stacked(name: str) -> Tensor:
        return torch.stack([getattr(lstm, f"{name}_l0").to(precision) for lstm in directions])

    with torch.autocast("cpu", enabled=False):
        bias = (stacked("bias_ih") + stacked("bias_hh")) * doubled
        inward, across = (stacked(name) * doubled[:, None] for name in ("weight_ih", "weight_hh"))
        gates = F.linear(states.to(precision), inward.flatten(0, 1), bias.flatten())
        return _Recurrence.apply(gates, across, Steps.of(tokens))
