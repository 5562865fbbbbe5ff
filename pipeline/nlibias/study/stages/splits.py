"""Put the training, dev and test sets, and those that are not scored, where stages find them."""

import shutil

import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT, THREE_WAY
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_json
from nlibias.study.settings import load_settings


def _place(part: str, name: str) -> int:
    """Write a split, and return its number of labels.

    Unless it has all three, the others become non-entailment.
    """
    source, target = paths.pairs(name), paths.split(part)
    labels = set(pd.read_parquet(source, columns=["label"])["label"])
    if labels == set(THREE_WAY):
        shutil.copyfile(source, target)
        return 3
    if ENTAILMENT not in labels or len(labels) == 1:
        raise InputError(
            f"{paths.PARAMS}: splits.{part}: {name} has only {' and '.join(sorted(labels))} rows. "
            f"It needs entailments and others: check datasets.{name}."
        )
    rows = pd.read_parquet(source)
    merged = rows["label"].astype("str").where(rows["label"] == ENTAILMENT, NON_ENTAILMENT)
    rows.assign(label=merged).to_parquet(target, index=False)
    print(f"{name} has two labels, so what needs three is left out.")
    return 2


def main() -> None:
    settings = load_settings()
    paths.UNSCORED.mkdir(parents=True, exist_ok=True)
    write_json(paths.SPLIT_LABELS, {part: _place(part, name) for part, name in settings.splits})
    for name, dataset in settings.datasets.items():
        if not dataset.scored:
            shutil.copyfile(paths.pairs(name), paths.UNSCORED / paths.pairs(name).name)
