"""Each test here runs on CUDA or MPS under `make test-gpu`, and on the CPU with the other tests.

They need no DVC. Besides torch and transformers they import pytest, accelerate, pandas, pyarrow,
scipy, pydantic, ruamel.yaml, rich, chardet, filelock and tenacity.
"""

import pytest
import torch


@pytest.fixture
def cuda(monkeypatch):
    if not torch.cuda.is_available():
        pytest.skip(f"torch {torch.__version__} sees no CUDA device here")
    monkeypatch.setenv("NLIBIAS_DEVICE", "cuda")


@pytest.fixture
def mps(monkeypatch):
    if not torch.backends.mps.is_available():
        pytest.skip(f"torch {torch.__version__} sees no MPS device here")
    monkeypatch.setenv("NLIBIAS_DEVICE", "mps")


@pytest.fixture(params=["cpu", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "mps"))])
def device(request):
    if request.param != "cpu":
        request.getfixturevalue(request.param)
    return torch.device(request.param)


@pytest.fixture(params=["float32", "bfloat16", "float16"])
def precision(request, device, monkeypatch):
    if device.type == "mps" and request.param != "float32":
        pytest.skip("MPS is given float32 by default")
    if device.type == "cpu" and request.param == "float16":
        pytest.skip("a CPU is never given float16 by default")
    if device.type == "cuda" and request.param == "bfloat16" and not torch.cuda.is_bf16_supported():
        pytest.skip("this GPU has no bfloat16")
    monkeypatch.setenv("NLIBIAS_PRECISION", request.param)
    return getattr(torch, request.param)
