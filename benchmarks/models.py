"""Public models side by side on samples of MNLI, HANS and Fool Me Twice, and on the twins.

python benchmarks/models.py DATA_FOLDER
"""

import argparse
import time
from pathlib import Path

import nlibias
from nlibias.data.sampling import at_most

MODELS = (
    "cross-encoder/nli-MiniLM2-L6-H768",
    "cross-encoder/nli-deberta-v3-xsmall",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "facebook/bart-large-mnli",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
FILES = ("mnli_matched.parquet", "hans.parquet", "fm2_test.parquet")
HEADING = "Model, MNLI, HANS, FM2, Twins, Overlap, Reverse, Negation, Pairs/s, Size"


def row(name: str, data: list) -> list[str]:
    model = nlibias.load_model(name)
    started = time.process_time()
    result = nlibias.audit(model, data)
    speed = len(result.predictions) / (time.process_time() - started)
    scores = [
        f"{100 * s['balanced_accuracy']:.0f} ({s['auc']:.2f})" for s in result.datasets.values()
    ]
    named = {f.get("bias") for f in result.record["findings"] if f["dataset"] == "twins"}
    biases = [
        f"{100 * found['difference']['value']:+.0f}{'*' * (bias in named)}"
        for bias, found in result.datasets["twins"]["twins"]["biases"].items()
    ]
    return [name, *scores, *biases, f"{speed:.1f}", f"{model._parameters / 1e6:.0f}M"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"with {', '.join(FILES)}")
    parser.add_argument("--rows", type=int, default=400, help="of each file")
    parser.add_argument("--models", nargs="+", default=MODELS)
    arguments = parser.parse_args()
    files = (nlibias.read_pairs(next(arguments.folder.rglob(file))) for file in FILES)
    data = [*(at_most(pairs, arguments.rows, seed=0) for pairs in files), "twins"]
    print(f"| {HEADING.replace(', ', ' | ')} |")
    for name in arguments.models:
        print(f"| {' | '.join(row(name, data))} |", flush=True)


if __name__ == "__main__":
    main()
