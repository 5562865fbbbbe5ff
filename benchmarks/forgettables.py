"""Compare a study's forgettable rows with those that another bag of words marked.

    python benchmarks/forgettables.py STUDY FLAGS

FLAGS is a Parquet file of MNLI training pairs with the column `forgettable`.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from nlibias.data.matching import keys
from nlibias.runtime import paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("study", "flags"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    rows = pd.read_parquet(given.study / paths.TRAINING_ROWS)
    rows["ours"] = pd.read_parquet(given.study / paths.FORGETTABLES)["forgettable"].to_numpy()
    flags = pd.read_parquet(given.flags).rename(columns={"forgettable": "theirs"})
    rows, flags = (each.assign(key=keys(each)).drop_duplicates("key") for each in (rows, flags))
    both = rows.merge(flags[["key", "theirs"]], on="key")
    entailed = both["label"] == "entailment"
    for name, part in (
        ("all rows", both),
        ("non-entailments at 80% overlap or more", both[~entailed & (both["overlap"] >= 0.8)]),
        ("entailments under 20% overlap", both[entailed & (both["overlap"] < 0.2)]),
    ):
        ours, theirs = part["ours"], part["theirs"]
        print(
            f"{name}: {len(part):,}; forgettable here {ours.mean():.1%}, "
            f"there {theirs.mean():.1%}; Cohen's kappa {cohen_kappa_score(ours, theirs):.2f}"
        )


if __name__ == "__main__":
    main()
