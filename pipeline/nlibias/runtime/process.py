"""Settings for a process that is nlibias's own: a command, or a stage of the pipeline.

They affect everything in the process, so a program that imports nlibias does not get them.
docs/performance.md gives what each saves.
"""

import ctypes
import os
import platform

# Long enough to span the gap between two small operations, which a sleep would slow by a fifth.
_SPINS = 400
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_MEGABYTES = {_TRIM_THRESHOLD: 256, _TOP_PAD: 64, _MMAP_THRESHOLD: 32}


def tune_process() -> None:
    """Call this before torch and transformers are imported, since they read their settings once."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Threads that spin while they wait make training ten times slower beside another process.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS))
    # Or each layer's states go back to the system, and are faulted in again by the next layer.
    if platform.libc_ver()[0] == "glibc":
        for setting, megabytes in _MEGABYTES.items():
            ctypes.CDLL(None).mallopt(setting, megabytes << 20)
