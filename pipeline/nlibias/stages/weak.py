"""Train the weak model, and store its log-probabilities on the training rows once."""

import pandas as pd
import torch

from nlibias.models.predict import predict_logits
from nlibias.runtime import paths
from nlibias.study.fitting import fitted
from nlibias.training.batches import weak_of

NAME = "weak"


def main(backbone: str, seed: str) -> None:
    plan, start = paths.helper_plan(NAME), paths.PRETRAINED / backbone
    with fitted(NAME, NAME, plan, start, paths.TRAINING_ROWS, int(seed)) as training:
        logits = torch.from_numpy(predict_logits(training.model, training.batches.encoded))
        weak = weak_of(logits, training.model.labels).numpy()
        pd.DataFrame({"weak": list(weak)}).to_parquet(paths.WEAK, index=False)
