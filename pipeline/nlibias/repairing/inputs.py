"""A repair's files: to train on, to choose by, to test on, and to keep."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nlibias.auditing.test_sets import TestSet, load_test_sets
from nlibias.runtime.errors import InputError


@dataclass(frozen=True)
class RepairInputs:
    data: list[TestSet]
    dev: list[TestSet]
    test: list[TestSet]
    keep: list[TestSet]

    def identities(self) -> dict[str, list[dict[str, Any]]]:
        """Each file's name, size and hash. The hash is of its pairs and labels, in order."""

        def identity(each: TestSet) -> dict[str, Any]:
            content = each.hashes.tobytes() + str(each.frame["label"].tolist()).encode()
            digest = hashlib.sha256(content).hexdigest()
            return {"name": each.name, "rows": len(each.frame), "pairs_sha256": digest}

        return {role: list(map(identity, sets)) for role, sets in vars(self).items()}

    def notes(self) -> list[str]:
        found = []
        for each in (*self.data, *self.dev, *self.test, *self.keep):
            dropped = (f"Rows left out ({why}): {n:,}." for why, n in each.pairs.dropped.items())
            assumed = each.pairs.notes if each.pairs.labelled else []
            found += [f"{each.name}: {note}" for note in (*assumed, *dropped)]
        return list(dict.fromkeys(found))


def _to_keep(source: Any, columns: dict[str, Any]) -> list[TestSet]:
    """Such pairs often have no labels, or come from elsewhere with columns of their own."""
    texts = {key: columns[key] for key in ("premise", "hypothesis")}
    for options in (columns, texts):
        with suppress(InputError):
            return load_test_sets([source], [], **options)
    return load_test_sets([source], [])


def read_inputs(data: list, dev: list, test: list, keep: list, **columns: Any) -> RepairInputs:
    """`columns` are the options of `load_pairs`."""
    if not data:
        raise InputError("Give --data: a file of labelled pairs like those that the model sees.")
    labelled = [load_test_sets(sources, [], **columns) for sources in (data, dev, test)]
    for each in (each for sets in labelled for each in sets if not each.pairs.labelled):
        raise InputError(
            f"{each.pairs.table.origin} has no gold labels. Name their column with "
            "--label-column. Only --keep takes pairs without labels."
        )
    kept = [each for source in keep for each in _to_keep(source, columns)]
    return RepairInputs(labelled[0], labelled[1], labelled[2], kept)
