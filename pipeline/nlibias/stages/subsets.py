"""Write the rows that each method trains on: forgettables, ablations, shots and added data."""

import pandas as pd

from nlibias.common import paths
from nlibias.common.errors import InputError
from nlibias.common.files import read_json, write_json
from nlibias.common.params import load_settings
from nlibias.common.recipes import AddedRows, ForgettableRows, HeldOutRows, ShotRows
from nlibias.data.sampling import require
from nlibias.data.subsets import AddedData, ablate, equal_classes, shot_pool

COLUMNS = ["premise", "hypothesis", "label", "overlap", "bin"]


def main() -> None:
    settings = load_settings()
    train = pd.read_parquet(paths.TRAINING_ROWS, columns=COLUMNS)
    train["weak"] = pd.read_parquet(paths.WEAK)["weak"]
    forgettable = train[pd.read_parquet(paths.FORGETTABLES)["forgettable"]]
    matched, mismatched = (
        pd.read_parquet(paths.pairs(name), columns=COLUMNS)
        for name in (paths.MATCHED, paths.MISMATCHED)
    )
    added = AddedData(train, [matched, mismatched], settings.bal.not_jaccard)

    def choose(name: str) -> tuple[pd.DataFrame, dict[str, int]]:
        match rows := settings.method(name).rows:
            case ForgettableRows():
                others = [settings.method(other).rows for other in rows.without_as_many_as]
                groups = [o.without for o in others if isinstance(o, ForgettableRows) and o.without]
                if len(groups) < len(others):
                    raise InputError(
                        f"{paths.PARAMS}: methods.{name}.rows.without_as_many_as can only list "
                        "methods whose rows have a `without`."
                    )
                balanced = equal_classes(forgettable, rows.seed)
                chosen = ablate(balanced, rows, groups)
                remedy = "Train the bag of words for fewer epochs, or on more rows."
                require(chosen, 1, f"forgettable rows for {name}", remedy)
                return chosen, {"removed": len(balanced) - len(chosen)}
            case ShotRows():
                return shot_pool(train, rows, name), {}
            case AddedRows():
                extra = added.added(rows, name)
                chosen = pd.concat([train, extra])
                if "stress_phrase" in chosen:
                    chosen["stress_phrase"] = chosen["stress_phrase"].fillna("")
                return chosen, {"added": len(extra), "repeats": int(extra.index.duplicated().sum())}
            case HeldOutRows():
                return mismatched, {}
        return train, {}

    paths.SUBSETS.mkdir(parents=True, exist_ok=True)
    counts = {}
    for name, run in {run.method: run for _, run in settings.families()}.items():
        chosen, facts = choose(name)
        # Without the column, a change to the weak model cannot rerun this method.
        if "weak" not in read_json(paths.plan(run.backbone, name))["inputs"]:
            chosen = chosen.drop(columns="weak", errors="ignore")
        chosen.to_parquet(paths.subset(name), index=False)
        counts[name] = {"rows": len(chosen), **facts}
    write_json(paths.SUBSET_COUNTS, counts)
