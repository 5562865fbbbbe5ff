"""Each choice of --claims and --evidence on claims against documents, with its CPU time.

python benchmarks/documents.py MODEL … --data wice_dev.parquet summedits.parquet
"""

import argparse
import itertools
import time
from pathlib import Path

from sklearn.metrics import roc_auc_score, roc_curve

from nlibias import load_model, overlap, read_pairs
from nlibias.systems.sentences import evidence_for

CHOICES = ("whole", "sentences")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--data", nargs="+", type=Path, required=True)
    parser.add_argument("--skip", type=int, default=0, help="rows at the start of each file")
    arguments = parser.parse_args()
    for path in arguments.data:
        pairs = read_pairs(path).iloc[arguments.skip :]
        true = pairs["label"] == "entailment"
        texts = zip(pairs["premise"], pairs["hypothesis"], strict=True)
        shared = [overlap(evidence_for(source, claim).likely[-1], claim) for source, claim in texts]
        print(
            f"{path.stem}: overlap with the evidence alone, AUC {roc_auc_score(true, shared):.3f}"
        )
        print("| Model | claims | evidence | AUC | Accepted | Rejected | Best balanced | Seconds |")
        for model in map(load_model, arguments.models):
            for evidence, claims in itertools.product(CHOICES, CHOICES):
                started = time.process_time()
                answers = load_model(model, claims=claims, evidence=evidence).predict(pairs)
                seconds = time.process_time() - started
                accepted = answers["prediction"] == "entailment"
                area = roc_auc_score(true, answers["p_entailment"])
                false_rate, true_rate, _ = roc_curve(true, answers["p_entailment"])
                best = (1 + (true_rate - false_rate).max()) / 2  # at a threshold fitted on these
                rates = accepted[true].mean(), (~accepted[~true]).mean(), best
                shares = (f"{100 * rate:.0f}" for rate in rates)
                cells = [model.name, claims, evidence, f"{area:.3f}", *shares, f"{seconds:.0f}"]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
