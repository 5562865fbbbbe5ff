"""New layers that an objective trains beside a pretrained transformer."""

from torch import Tensor, nn
from torch.nn.utils import parametrize

_FASTER = 50.0  # a transformer's rate is about 2e-5, and new layers need about 1e-3


class _Gain(nn.Module):
    def forward(self, stored: Tensor) -> Tensor:
        return stored * _FASTER

    def right_inverse(self, weights: Tensor) -> Tensor:
        return weights / _FASTER


def learn_faster(*modules: nn.Module) -> None:
    """Give the linear layers of some modules a higher learning rate than the model has.

    Adam's steps have the same size whatever the gradient's, so it is enough to store their weights
    at a smaller scale.
    """
    for layer in [each for m in modules for each in m.modules() if isinstance(each, nn.Linear)]:
        for name, _ in list(layer.named_parameters()):
            parametrize.register_parametrization(layer, name, _Gain())
