"""Which data are generated: for each file of pairs, and for a result that rests on several."""

from collections.abc import Iterable
from pathlib import Path

from nlibias.runtime import paths

GENERATED, REAL, MIXED = "generated", "real", "mixed"


def is_generated(file: str) -> bool:
    """Return whether a stage of this repository writes that file."""
    path = Path(file).resolve()
    return any(path.is_relative_to(f.resolve()) for f in (paths.GENERATED, paths.REVERSE.parent))


def kind_of(generated: Iterable[bool]) -> str:
    kinds = set(generated)
    return REAL if kinds == {False} else MIXED if False in kinds else GENERATED
