"""Settings for a process that is nlibias's own: a command, or a stage of the pipeline.

They affect everything in the process, so a program that imports nlibias does not get them.
"""

import os

# Long enough to span the gap between two small operations, which a sleep would slow by a fifth.
_SPINS = 400


def tune_process() -> None:
    """Call this before torch and transformers are imported, since they read their settings once."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    # Threads that spin while they wait make training ten times slower beside another process.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS))
