"""Fit a checker in each way on one part of a data set, and score it on the other documents.

    python benchmarks/checkers.py DATA [--model NAME] [--sets fm2,q2] [--work FOLDER]

DATA holds fm2_dev, fm2_test, cliff, summedits, wice_dev and q2 as Parquet files. Scores are kept in
`--work`, so a run that was stopped goes on. Each cell of the table is the share of true claims
accepted where 10% of the false ones pass, with the AUC in parentheses.
"""

import argparse
import json
import time
import zlib
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score, roc_curve

import nlibias
from nlibias.models.hardware import choose_device, choose_precision

SETS = ("fm2", "q2", "cliff", "summedits", "wice")
WICE_FITTED = 200  # the fewest rows that a repair takes


def parts(data: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows to fit on, and rows about other documents to score."""
    if name == "fm2":
        fitted, scored = (pd.read_parquet(data / f"fm2_{part}.parquet") for part in ("dev", "test"))
    else:
        rows = pd.read_parquet(next(data.glob(f"{name}*.parquet")))
        if name == "wice":
            is_scored = rows.index >= WICE_FITTED
        elif name == "q2":
            is_scored = rows["topic"].map(lambda topic: zlib.crc32(topic.encode()) % 2 == 1)
        else:
            is_scored = rows["split"] == "test"
        fitted, scored = rows[~is_scored], rows[is_scored]
    return fitted, scored[~scored["premise"].isin(fitted["premise"])]


def support(checker: nlibias.Model, rows: pd.DataFrame) -> np.ndarray:
    return checker.predict(rows)["p_entailment"].to_numpy()


def plain(model: str, fitted: pd.DataFrame, scored: pd.DataFrame, work: Path) -> np.ndarray:
    return support(nlibias.load_model(model), scored)


def calibrated(model: str, fitted: pd.DataFrame, scored: pd.DataFrame, work: Path) -> np.ndarray:
    print(nlibias.calibrate(model, fitted, out=work / "calibration.json"), flush=True)
    return support(nlibias.load_model(model, calibration=work / "calibration.json"), scored)


def fine_tuned(model: str, fitted: pd.DataFrame, scored: pd.DataFrame, work: Path) -> np.ndarray:
    """Fine-tune as sentence-transformers does for a pair classifier, for two passes.

    The false claims are taught as contradictions. A long premise is cut to the model's length.
    """
    from datasets import Dataset
    from sentence_transformers import cross_encoder

    network = cross_encoder.CrossEncoder(str(harness.folder_of(model)))
    ids = network.model.config.label2id
    labels = np.where(fitted["label"] == "entailment", ids["entailment"], ids["contradiction"])
    rows = fitted[["premise", "hypothesis"]].assign(label=labels)
    device = choose_device()
    settings = cross_encoder.CrossEncoderTrainingArguments(
        str(work / "fine-tuned"),
        num_train_epochs=2,
        learning_rate=2e-5,
        per_device_train_batch_size=8,
        warmup_steps=0.1,
        bf16=choose_precision(device, network.model.config.hidden_size) == torch.bfloat16,
        use_cpu=device.type == "cpu",
        save_strategy="no",
        seed=1,
    )
    examples = Dataset.from_pandas(rows, preserve_index=False)
    cross_encoder.CrossEncoderTrainer(network, settings, examples).train()
    pairs = list(zip(scored["premise"], scored["hypothesis"], strict=True))
    return network.predict(pairs, batch_size=8, apply_softmax=True)[:, ids["entailment"]]


def repaired(model: str, fitted: pd.DataFrame, scored: pd.DataFrame, work: Path) -> np.ndarray:
    """Repair with the defaults. There are no scores if no weights beat the original."""
    print(result := nlibias.repair(model, fitted, work / "repaired"), flush=True)
    return support(nlibias.load_model(result.folder), scored) if result.folder else np.array([])


def cell(is_true: pd.Series, scores: list[float]) -> str:
    if not scores:
        return "no better"
    false_rates, true_rates, _ = roc_curve(is_true, scores, drop_intermediate=False)
    at_a_tenth = true_rates[false_rates <= 0.1].max()
    return f"{100 * at_a_tenth:.0f} ({roc_auc_score(is_true, scores):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="cross-encoder/nli-deberta-v3-xsmall")
    parser.add_argument("--sets", default=",".join(SETS))
    parser.add_argument("--ways", default="plain,calibrated,fine_tuned,repaired")
    parser.add_argument("--work", type=Path, default=Path("checkers"))
    arguments = parser.parse_args()
    known = {way.__name__: way for way in (plain, calibrated, fine_tuned, repaired)}
    ways = [known[name] for name in arguments.ways.split(",")]
    lines = [["Data", "Fitted", "Scored", *(way.__name__ for way in ways), "Minutes"]]
    for name in arguments.sets.split(","):
        fitted, scored = parts(arguments.data, name)
        work, results = arguments.work / name, []
        work.mkdir(parents=True, exist_ok=True)
        for way in ways:
            kept = work / f"{way.__name__}.json"
            if not kept.exists():
                started = time.monotonic()
                scores = way(arguments.model, fitted, scored, work).tolist()
                minutes = (time.monotonic() - started) / 60
                kept.write_text(json.dumps({"scores": scores, "minutes": minutes}))
            results.append(json.loads(kept.read_text()))
        cells = [cell(scored["label"] == "entailment", each["scores"]) for each in results]
        minutes = ", ".join(f"{each['minutes']:.0f}" for each in results)
        lines.append([name, f"{len(fitted):,}", f"{len(scored):,}", *cells, minutes])
        print("\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


if __name__ == "__main__":
    main()
