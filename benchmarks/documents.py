"""Each way of reading claims against documents, with its CPU time for one row.

python benchmarks/documents.py MODEL … --data cliff.parquet summedits.parquet --split test
"""

import argparse
import time
from pathlib import Path

import harness
from sklearn.metrics import roc_auc_score

from nlibias import load_model, overlap, read_pairs
from nlibias.systems.evidence import evidence_for
from nlibias.systems.options import SENTENCES, WAYS, WHOLE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--data", nargs="+", type=Path, required=True)
    parser.add_argument("--evidence", nargs="+", default=WAYS["evidence"])
    parser.add_argument("--split", help="only the rows with this value in the column `split`")
    parser.add_argument("--skip", type=int, default=0, help="rows at the start of each file")
    arguments = parser.parse_args()
    for path in arguments.data:
        pairs = read_pairs(path).iloc[arguments.skip :]
        if arguments.split:
            pairs = pairs[pairs["split"] == arguments.split]
        true = pairs["label"] == "entailment"
        texts = zip(pairs["premise"], pairs["hypothesis"], strict=True)
        shared = [overlap([*evidence_for((s,), claim).likely][-1], claim) for s, claim in texts]
        alone = roc_auc_score(true, shared)
        print(f"{path.stem}, {len(pairs)} rows: overlap with the evidence alone, AUC {alone:.3f}")
        print("| Model | Evidence | AUC | True accepted | False passed | True at 10% | Seconds |")
        for model in map(load_model, arguments.models):
            for evidence in arguments.evidence:
                claims = WHOLE if evidence == WHOLE else SENTENCES
                started = time.process_time()
                answers = load_model(model, claims=claims, evidence=evidence).predict(pairs)
                seconds = (time.process_time() - started) / len(pairs)
                accepted = answers["prediction"] == "entailment"
                area = roc_auc_score(true, answers["p_entailment"])
                at_a_tenth = harness.true_at_a_tenth(true, answers["p_entailment"])
                rates = accepted[true].mean(), accepted[~true].mean(), at_a_tenth
                shares = (f"{100 * rate:.0f}" for rate in rates)
                cells = [model.name, evidence, f"{area:.3f}", *shares, f"{seconds:.2f}"]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
