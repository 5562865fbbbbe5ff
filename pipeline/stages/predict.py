"""Step 7. Store one model's answers on each test set in data/predictions/BACKBONE/METHOD/SEED.

That folder persists, and each file in it holds the key of its model, rows and code. So only the
sets that the model has not answered yet are predicted.
"""

from functools import cache
from typing import TYPE_CHECKING

import pandas as pd

from nlibias.core.answers import provenance_of
from nlibias.data.sampling import at_most
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import RunError
from nlibias.runtime.files import key_of, read_json, sha256, write_json
from nlibias.study.data.stage_files import filled, write_answers

if TYPE_CHECKING:
    from nlibias.systems.network import NetworkSystem


def main(backbone: str, method: str, seed: str, batches: str = "") -> None:
    """`batches` names an entry of `batch_scoring`. Without it each row is answered alone."""
    trained = paths.Run(backbone, method, int(seed))
    run = trained.scored_in(batches) if batches else trained
    saved, folder = trained.under(paths.MODELS), run.under(paths.PREDICTIONS)
    plan = read_json(paths.plan("predict", backbone, *([batches] if batches else [])))
    settings, way = plan["settings"], plan["settings"].get("batches")
    model_key = key_of(saved, plan["code"], way)
    made_by = {"name": str(run), "model": saved.as_posix(), "revision": weights_hash(saved)}

    @cache
    def system() -> "NetworkSystem":
        # These imports are slow, and there may be nothing to do.
        from nlibias.models.hardware import refuse_unusable_gpu
        from nlibias.systems.network import open_saved

        refuse_unusable_gpu()
        return open_saved(saved)

    def answer(name: str, pairs: pd.DataFrame, rows_key: str) -> pd.DataFrame:
        from nlibias.study.models.batch_scoring import answers_in_batches
        from nlibias.study.models.stored_tokens import encode_once

        encoded = encode_once(system().model, trained, name, pairs, rows_key)
        if way is None:
            return system().answer(encoded, f"{run} on {name}")
        return answers_in_batches(system(), encoded, pairs["label"], f"{run} on {name}", **way)

    test_sets, samples = filled(settings["test_sets"]), settings["samples"]
    shortened, new = {}, []
    for dropped in set(folder.glob("*")) - set(map(run.predictions, test_sets)):
        dropped.unlink()
    for name, path in test_sets.items():
        pairs_hash = sha256(path)
        key, target = key_of(model_key, pairs_hash, samples.get(name)), run.predictions(name)
        if (provenance := provenance_of(target)).get("key") != key:
            pairs = pd.read_parquet(path).reset_index(drop=True)
            sample = at_most(pairs, samples.get(name), seed=0)
            answers = answer(name, sample, key_of(plan["code"], pairs_hash, samples.get(name)))
            if answers["prediction"].isna().any():
                raise RunError(f"{run} gives NaN on {name}. Try NLIBIAS_PRECISION=float32.")
            provenance = {**made_by, "origin": system().model.origin, "key": key}
            provenance |= {"pairs_hash": pairs_hash, "sample": samples.get(name)}
            provenance["shortened"] = answers.attrs["shortened"]
            write_answers(target, answers.set_axis(sample.index).reindex(pairs.index), provenance)
            new.append(name)
        shortened[name] = provenance["shortened"]
    write_json(folder / "shortened.json", shortened)
    print(f"{run}: predicted {', '.join(new) or 'nothing new'}")
