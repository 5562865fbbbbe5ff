"""Score repaired models beside their original, on test sets that no repair has seen.

    python benchmarks/repair.py DATA ORIGINAL [REPAIRED …] [--sets mnli_matched,hans]

DATA holds mnli_matched, hans, wanli and fm2_test as Parquet files, in any subfolder. Answers are
kept in `--answers`, so each model runs once. `threshold` is the share of entailments that ORIGINAL
accepts when it is made to reject as many of the rest as this model does. The last line is JSON.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from nlibias import load_model, read_pairs
from nlibias.core.answers import is_entailed, support_of
from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.data.sampling import shuffled
from nlibias.data.stress import stress_set
from nlibias.scoring import slices
from nlibias.scoring.estimates import Key
from nlibias.scoring.operating_point import true_accepted
from nlibias.scoring.scorer import Rules, score

SETS = ("mnli_matched", "cwb_stress", "wob_stress", "hans", "wanli", "fm2_test")
PER_LABEL = {"cwb_stress": 750, "wob_stress": 400, "hans": 3000}  # the other sets are whole


def test_set(data: Path, name: str) -> pd.DataFrame:
    if name.endswith("_stress"):
        pairs = stress_set(test_set(data, "mnli_matched"), name.removesuffix("_stress"))
    else:
        pairs = read_pairs(next(data.rglob(f"{name}.parquet")))
    if name in PER_LABEL:
        drawn = shuffled(pairs, 0)
        pairs = drawn.groupby(is_entailed(drawn)).head(PER_LABEL[name])
    return pairs.reset_index(drop=True)


def parts(pairs: pd.DataFrame, name: str) -> dict[str, np.ndarray]:
    found = {name: np.ones(len(pairs), dtype=bool)}
    if name in ("mnli_matched", "fm2_test"):
        found[f"{name}_low"] = pairs["bin"].isin(slices.LOW_BINS).to_numpy()
    for heuristic in sorted(set(pairs.get("heuristic", []))):
        found[f"{name}_{heuristic}"] = (pairs["heuristic"] == heuristic).to_numpy()
    return found


def by_threshold(pairs: pd.DataFrame, original: pd.DataFrame, answers: pd.DataFrame) -> float:
    true = is_entailed(pairs)
    accepted = int((answers["prediction"][~true] == ENTAILMENT).sum())
    return round(100 * true_accepted(support_of(original), true, accepted), 1)


def figures(
    pairs: pd.DataFrame, original: pd.DataFrame, answers: pd.DataFrame, name: str
) -> dict[str, dict[str, float]]:
    measures = (slices.ACCURACY, slices.BY_LABEL, slices.BALANCED, slices.AUC)
    wanted = [slices.Slice(slices.PART, *part, measures) for part in parts(pairs, name).items()]
    [table] = score(pairs, [answers], wanted, Rules())
    keys = [(m, label) for m in measures for label in (BINARY if m == slices.BY_LABEL else [""])]
    return {
        piece.name: {
            label or measure: round(100 * table[Key(measure, piece.by, piece.name, label)].value, 1)
            for measure, label in keys
        }
        | {"threshold": by_threshold(*(each[piece.rows] for each in (pairs, original, answers)))}
        for piece in wanted
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--answers", type=Path, default=Path("data/benchmarks/repair"))
    arguments = parser.parse_args()
    arguments.answers.mkdir(parents=True, exist_ok=True)

    sets = {name: test_set(arguments.data, name) for name in arguments.sets.split(",")}
    results: dict[str, dict] = {}
    originals: dict[str, pd.DataFrame] = {}
    for model in map(load_model, arguments.models):
        own = results[model.name] = {}
        for name, pairs in sets.items():
            path = arguments.answers / f"{model.revision}-{name}.parquet"
            if not path.exists():
                model.predict(pairs).to_parquet(path)
            answers = pd.read_parquet(path)
            own |= figures(pairs, originals.setdefault(name, answers), answers, name)
        print(f"{model.name}\n{pd.DataFrame(own).T.to_string()}\n")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
