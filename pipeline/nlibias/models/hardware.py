"""Device and precision. The environment can set both, so that changing them reruns no stage."""

import os

import torch

from nlibias.runtime.errors import InputError

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# Narrower models spend more on converting than they save on multiplying.
_HALF_PRECISION_WIDTH = 384


def choose_device() -> torch.device:
    name = os.environ.get("NLIBIAS_DEVICE")
    if not name:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"NLIBIAS_DEVICE={name} cannot be used here. Set it to cpu, cuda or mps, or unset it."
        ) from error


def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def choose_precision(device: torch.device, width: int) -> torch.dtype:
    """The type for matrix products. Weights and the optimiser stay in float32."""
    name = os.environ.get("NLIBIAS_PRECISION")
    if name:
        if name not in _PRECISIONS:
            raise InputError(f"NLIBIAS_PRECISION={name} is not one of {', '.join(_PRECISIONS)}.")
        return _PRECISIONS[name]
    if width < _HALF_PRECISION_WIDTH:
        return torch.float32
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16
    return torch.bfloat16 if device.type == "cpu" and cpu_has_bfloat16() else torch.float32


def autocast(device: torch.device, precision: torch.dtype) -> torch.autocast:
    half = precision != torch.float32
    return torch.autocast(device.type, precision if half else None, enabled=half)
