"""Train the weak model, and store its log-probabilities on the training rows once."""

import pandas as pd
import torch

from nlibias.common import paths
from nlibias.models.predict import predict_logits
from nlibias.training.fit import fit


def main(backbone: str, seed: str) -> None:
    plan, start = paths.PLANS / "weak.json", paths.PRETRAINED / backbone
    training, checkpoints = fit("weak", plan, start, paths.TRAINING_ROWS, int(seed))
    logits = torch.from_numpy(predict_logits(training.model, training.batches.encoded))
    weak = logits.log_softmax(dim=1).numpy()
    pd.DataFrame({"weak": list(weak)}).to_parquet(paths.WEAK, index=False)
    checkpoints.clear()
