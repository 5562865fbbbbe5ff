"""Store one model's answers on every test set that it has not answered yet.

The output folder persists. Each file in it holds the key of its model, rows and code.
"""

from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import RunError
from nlibias.runtime.files import key_of, sha256, write_json
from nlibias.study.predictions import write_answers
from nlibias.study.test_sets import listed_test_sets
from nlibias.systems.provenance import provenance_of

if TYPE_CHECKING:
    from nlibias.systems.network import NetworkSystem


def main(backbone: str, method: str, seed: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    saved, folder = run.under(paths.MODELS), run.under(paths.PREDICTIONS)
    model_key = key_of(saved, paths.code("predict"))
    made_by = {"name": str(run), "model": saved.as_posix(), "revision": weights_hash(saved)}

    @cache
    def system() -> "NetworkSystem":
        from nlibias.systems.network import open_saved  # slow, and there may be nothing to do

        return open_saved(saved)

    test_sets, shortened, new = listed_test_sets(), {}, []
    for dropped in set(folder.glob("*")) - set(map(run.predictions, test_sets)):
        dropped.unlink()
    for name, path in test_sets.items():
        key, target = key_of(model_key, path), run.predictions(name)
        if (provenance := provenance_of(target)).get("key") != key:
            answers = system()(pd.read_parquet(path), f"{run} on {name}")
            if answers["prediction"].isna().any():
                raise RunError(f"{run} gives NaN on {name}. Try NLIBIAS_PRECISION=float32.")
            provenance = {**made_by, "origin": system().model.origin, "key": key}
            provenance |= {"pairs_hash": sha256(path), "shortened": answers.attrs["shortened"]}
            write_answers(target, answers, provenance)
            new.append(name)
        shortened[name] = provenance["shortened"]
    write_json(folder / "shortened.json", shortened)
    print(f"{run}: predicted {', '.join(new) or 'nothing new'}")
