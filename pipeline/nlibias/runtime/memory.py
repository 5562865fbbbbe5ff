"""How much freed memory glibc keeps."""

import ctypes
import platform
from functools import cache

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_MEGABYTES = {_TRIM_THRESHOLD: 256, _TOP_PAD: 64, _MMAP_THRESHOLD: 32}


@cache
def keep_freed_memory() -> None:
    """Or each layer's states go back to the system, and are faulted in again by the next layer."""
    if platform.libc_ver()[0] == "glibc":
        for setting, megabytes in _MEGABYTES.items():
            ctypes.CDLL(None).mallopt(setting, megabytes << 20)
