"""Which data are generated: for each table of pairs, and for a result that rests on several."""

from collections.abc import Iterable
from pathlib import Path

from nlibias.runtime import paths

GENERATED, REAL, MIXED = "generated", "real", "mixed"


def made_from(name: str, train: str, dev: str, test: str) -> tuple[str, ...]:
    """Return the data sets whose pairs a table holds: none for a set that rules write."""
    path = paths.BUILT_TEST_SETS.get(name)
    if path is None:
        return (name,)
    if path.parent not in (paths.BAL, paths.STRESS):
        return ()
    source = dev if name.endswith("_mismatched") else test
    return (source, train) if name == "cwb_bal" else (source,)


def is_generated(file: str) -> bool:
    """Return whether a stage of this repository writes that file."""
    path = Path(file).resolve()
    return any(path.is_relative_to(f.resolve()) for f in (paths.GENERATED, paths.REVERSE.parent))


def kind_of(generated: Iterable[bool]) -> str:
    kinds = set(generated)
    return REAL if kinds == {False} else MIXED if False in kinds else GENERATED
