"""Each choice of --claims and --evidence on files of claims against documents, with its time.

python benchmarks/documents.py MODEL … --data wice_dev.parquet summedits.parquet
"""

import argparse
import itertools
import time
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

from nlibias import load_model, read_pairs

CHOICES = ("whole", "sentences")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", nargs="+", type=Path, required=True)
    parser.add_argument("--answers", type=Path, help="a folder for each run's answers")
    arguments = parser.parse_args()
    print("| Data | Model | claims | evidence | AUC | True accepted | False rejected | Seconds |")
    for path, name in itertools.product(arguments.data, arguments.models):
        pairs, plain = read_pairs(path), load_model(name)
        true = pairs["label"] == "entailment"
        for evidence, claims in itertools.product(CHOICES[::-1], CHOICES):
            started = time.process_time()
            answers = load_model(plain, claims=claims, evidence=evidence).predict(pairs)
            seconds = time.process_time() - started
            accepted = answers["prediction"] == "entailment"
            area = roc_auc_score(true, answers["p_entailment"])
            shares = (f"{100 * each.mean():.1f}" for each in (accepted[true], ~accepted[~true]))
            cells = [path.stem, name, claims, evidence, f"{area:.3f}", *shares, f"{seconds:.0f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
            if arguments.answers:
                file = f"{path.stem}-{Path(name).name}-{claims}-{evidence}.parquet"
                pd.concat([pairs, answers], axis=1).to_parquet(arguments.answers / file)


if __name__ == "__main__":
    main()
