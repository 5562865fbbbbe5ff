"""Device and precision. The environment can set both, so that changing them reruns no stage."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor

from nlibias.runtime.errors import InputError, quantity
from nlibias.runtime.gpus import visible_gpus

T = TypeVar("T")

_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
# Narrower models spend more on converting than they save on multiplying.
_HALF_PRECISION_WIDTH = 384
_OLDEST_GPU_OF_CUDA_13 = (7, 5)  # as a compute capability; a V100 has 7.0, and a GTX 1080 has 6.1


def _why_gpu_is_unused() -> str | None:
    if not visible_gpus():
        return None
    cause = (
        f"needs a driver and a GPU for CUDA {torch.version.cuda}"
        if torch.version.cuda
        else "is built for CPUs only"
    )
    return (
        f"torch {torch.__version__} {cause}. Install a build of torch that suits what `nvidia-smi` "
        "shows, or set NLIBIAS_DEVICE=cpu."
    )


@cache
def _warn_of_unused_gpu() -> None:
    if cause := _why_gpu_is_unused():
        warning = f"Warning: this machine has a GPU, but nlibias is using the CPU. {cause}"
        print(warning, file=sys.stderr)


def refuse_unusable_gpu() -> None:
    """Stop a study's stage, which would otherwise hold a GPU node for days of work on its CPU."""
    is_chosen = os.environ.get("NLIBIAS_DEVICE")
    if not is_chosen and not torch.cuda.is_available() and (cause := _why_gpu_is_unused()):
        raise InputError(f"This machine's GPU cannot be used: {cause}")


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        return torch.device("mps")
    _warn_of_unused_gpu()
    return torch.device("cpu")


def choose_device() -> torch.device:
    name = os.environ.get("NLIBIAS_DEVICE")
    try:
        device = torch.empty(0, device=name).device if name else _best_device()
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"NLIBIAS_DEVICE={name} cannot be used here. Set it to cpu, cuda or mps, or unset it."
        ) from error
    if device.type == "cuda" and torch.version.cuda:
        _check_kernels(device)
    return device


@cache
def _check_kernels(device: torch.device) -> None:
    """torch also counts a GPU for which it has no code.

    One kernel is run, since the driver alone knows what it can take from the code for other GPUs.
    """
    try:
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        if "no kernel image" not in str(error):
            raise
        major, minor = capability = torch.cuda.get_device_capability(device)
        build = "12.6 (cu126)" if capability < _OLDEST_GPU_OF_CUDA_13 else "13.0 (cu130) or later"
        raise InputError(
            f"torch {torch.__version__}, built for CUDA {torch.version.cuda}, has no code for the "
            f"{device_name(device)} (compute capability {major}.{minor}). Install its build for "
            f"CUDA {build} from https://pytorch.org/get-started/locally/, or set "
            "NLIBIAS_DEVICE=cpu."
        ) from None


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()


def precision_name(precision: torch.dtype) -> str:
    return str(precision).removeprefix("torch.")


def device_text(device: torch.device, precision: torch.dtype) -> str:
    """Return a text such as `cpu (2 threads) in float32`."""
    threads = quantity(torch.get_num_threads(), "thread")
    detail = threads if device.type == "cpu" else device_name(device)
    return f"{device} ({detail}) in {precision_name(precision)}"


@cache
def cpu_has_amx() -> bool:
    return torch.cpu._is_amx_tile_supported()


@cache
def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported() or cpu_has_amx()


def choose_precision(device: torch.device, width: int) -> torch.dtype:
    """Return the type for matrix products. Weights and the optimiser stay in float32."""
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


@contextmanager
def computing(device: torch.device, precision: torch.dtype) -> Iterator[None]:
    """Run forward passes in this precision, and without cuDNN's attention.

    That would take up to a second to plan for each new shape.
    """
    half = precision != torch.float32
    has_cudnn = device.type == "cuda" and torch.backends.cuda.cudnn_sdp_enabled()
    if has_cudnn:
        torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        with torch.autocast(device.type, precision if half else None, enabled=half):
            yield
    finally:
        if has_cudnn:
            torch.backends.cuda.enable_cudnn_sdp(True)


def to_device(value: T, device: torch.device) -> T:
    """Move the tensors in a batch, without waiting for a GPU."""
    moved: Any = value
    if device.type == "cpu":
        return value
    if isinstance(value, Tensor):
        cuda = device.type == "cuda"
        moved = (value.pin_memory() if cuda else value).to(device, non_blocking=cuda)
    elif isinstance(value, list):
        moved = [to_device(item, device) for item in value]
    elif isinstance(value, dict):
        moved = {key: to_device(item, device) for key, item in value.items()}
    elif is_dataclass(value) and not isinstance(value, type):
        parts = {f.name: to_device(getattr(value, f.name), device) for f in fields(value)}
        moved = replace(value, **parts)
    return moved
