"""Settings for a process that is nlibias's own: a command, or a stage of the pipeline.

They affect everything in the process, so a program that imports nlibias does not get them.
"""

import ctypes
import os
import platform
import sys
from io import TextIOWrapper

# Long enough to span the gap between two small operations, which a sleep would slow by a fifth.
_SPINS = 400
SHAPE_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
_SHAPES = 128  # more than any one training step uses
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # see mallopt(3)
_MOST_KEPT = 2**30  # bytes


def tune_process() -> None:
    """Call this before torch and transformers are imported, since they read their settings once."""
    if isinstance(sys.stdout, TextIOWrapper):  # Its encoding may lack a character such as −.
        sys.stdout.reconfigure(errors="replace")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Threads that spin while they wait make training ten times slower beside another process.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS))
    # torch keeps oneDNN's code for 1,024 shapes, in two caches. Random batches seldom repeat a
    # shape, and that code takes a gigabyte as a transformer trains.
    for name in SHAPE_CACHES:
        os.environ.setdefault(name, str(_SHAPES))
    # glibc gives large blocks back to the system at once, so each batch would fault them in again.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
