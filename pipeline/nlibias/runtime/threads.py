"""How OpenMP's threads wait for each other. It reads this once, when torch is imported."""

import os

# Long enough to span the gap between two small operations, which a sleep would slow by a fifth.
_SPINS = 400


def wait_without_spinning() -> None:
    """Threads that spin make training ten times slower when another process takes a core."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", str(_SPINS))
