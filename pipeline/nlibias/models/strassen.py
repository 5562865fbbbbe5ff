"""A linear layer's product from seven products of quarters, where the usual way takes eight.

This is one level of Strassen's method, in Winograd's form. Its rounding error is about three
times the usual one.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

_FEWEST_ROWS = 512  # with fewer, the extra sums cost more than the eighth product


def _quarters(matrix: Tensor) -> list[Tensor]:
    return [quarter for half in matrix.chunk(2) for quarter in half.chunk(2, dim=1)]


def linear(states: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` without gradients. It pays only on one thread, where the sums stay in cache."""
    is_even = weight.shape[0] % 2 == weight.shape[1] % 2 == 0
    if states.ndim != 2 or len(states) < _FEWEST_ROWS or not is_even or torch.get_num_threads() > 1:
        return F.linear(states, weight, bias)
    result, rows = states.new_empty(len(states), len(weight)), len(states) // 2 * 2
    if rows < len(states):
        result[rows:] = F.linear(states[rows:], weight, bias)
    a11, a12, a21, a22 = _quarters(states[:rows])
    b11, b12, b21, b22 = _quarters(weight.T)
    c11, c12, c21, c22 = _quarters(result[:rows])
    s, t = a21 + a22, b12 - b11
    if bias is None:
        torch.mm(a11, b11, out=c11)
        torch.mm(s, t, out=c22)
    else:  # the first product reaches all four quarters, and the second the two on the right
        left, right = bias.chunk(2)
        torch.addmm(left, a11, b11, out=c11)
        torch.addmm(right - left, s, t, out=c22)
    torch.addmm(c11, s.sub_(a11), torch.sub(b22, t, out=t), out=c21)
    c11.addmm_(a12, b21)
    torch.add(c21, c22, out=c12).addmm_(torch.sub(a12, s, out=s), b22)
    c22.add_(c21.addmm_(torch.sub(a11, a21, out=s), b22 - b12))
    c21.addmm_(a22, t.sub_(b21), alpha=-1)
    return result
