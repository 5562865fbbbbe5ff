"""Store one model's probabilities for every row of every test set."""

import pandas as pd

from nlibias.common import paths
from nlibias.common.errors import RunError
from nlibias.common.files import write_json
from nlibias.common.params import load_settings
from nlibias.models.predict import encode_pairs, for_prediction, predict_probabilities
from nlibias.models.saved import load_saved


def main(backbone: str, method: str, seed: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    model = for_prediction(load_saved(run.under(paths.MODELS)))
    folder = run.under(paths.PREDICTIONS)
    folder.mkdir(parents=True, exist_ok=True)
    shortened = {}
    for name, path in paths.test_sets(load_settings().datasets).items():
        encoded = encode_pairs(model, pd.read_parquet(path))
        probabilities = predict_probabilities(model, encoded, f"{run} on {name}")
        table = pd.DataFrame(probabilities, columns=model.labels)
        if table.isna().any(axis=None):
            raise RunError(f"{run} gives NaN on {name}. Try NLIBIAS_PRECISION=float32.")
        table.to_parquet(run.predictions(name), index=False)
        shortened[name] = encoded.truncated
    write_json(folder / "shortened.json", shortened)
