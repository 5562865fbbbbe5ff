"""Score every model on every test set."""

from collections.abc import Iterator

import pandas as pd

from nlibias.common import paths
from nlibias.common.files import write_json, write_text
from nlibias.common.params import load_settings
from nlibias.common.settings import BASELINE
from nlibias.common.text.labels import THREE_WAY
from nlibias.evaluation.measures import Score, measure_set
from nlibias.evaluation.results import tabulate
from nlibias.evaluation.scores import Predictions, mark
from nlibias.evaluation.stored import stored_probabilities

_CONFIDENCE_ROWS = 10_000  # sampled for the figure of confidence


def main() -> None:
    settings = load_settings()
    runs = settings.scored_runs()
    collapsed: dict[str, list[str]] = {}

    def scores() -> Iterator[tuple[str, Score]]:
        for name, path in paths.test_sets(settings.datasets).items():
            pairs, marks = pd.read_parquet(path), []
            for run in runs:
                answers = Predictions.from_probabilities(stored_probabilities(run, name), THREE_WAY)
                marks.append(mark(pairs, answers))
                if marks[-1].collapsed:
                    collapsed.setdefault(str(run), []).append(name)
            for score in measure_set(name, pairs, marks, settings.evaluation.resamples):
                yield name, score

    table, replicates = tabulate(runs, scores())
    table.insert(0, "data", settings.data_kind)
    write_text(paths.SCORES, table.to_csv(index=False, float_format="%.6f", lineterminator="\n"))
    write_json(paths.COLLAPSED, collapsed)
    replicates.to_parquet(paths.REPLICATES, index=False)

    probe = pd.read_parquet(paths.pairs(settings.probe), columns=["label", "overlap", "bin"])
    sample = probe.sample(min(len(probe), _CONFIDENCE_ROWS), random_state=0)
    # Each backbone's first baseline; failing that, its first model.
    firsts: dict[str, paths.Run] = {}
    for run in sorted(runs, key=lambda run: run.method != BASELINE):
        firsts.setdefault(run.backbone, run)
    support = {
        name: stored_probabilities(run, settings.probe)[:, 0] for name, run in firsts.items()
    }
    confidence = [sample.assign(backbone=b, entailment=p[sample.index]) for b, p in support.items()]
    pd.concat(confidence).to_parquet(paths.CONFIDENCE, index=False)

    for run_name, names in collapsed.items():
        if paths.MATCHED in names:
            print(f"Warning: {run_name} gives one label to every row of {paths.MATCHED}.")
