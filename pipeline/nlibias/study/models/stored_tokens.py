"""A test set's token ids, kept so that the models of one backbone tokenise it only once.

The files are a cache outside DVC. One that is missing, damaged or out of date is made again.
"""

from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from nlibias.models.base import PairModel
from nlibias.models.encoded import Encoded
from nlibias.models.manifest import MANIFEST, read_manifest
from nlibias.models.predict import encode_pairs
from nlibias.runtime import paths
from nlibias.runtime.files import key_of, replacing


def encode_once(
    model: PairModel, run: paths.Run, name: str, pairs: pd.DataFrame, key: str
) -> Encoded:
    """Encode the test set `name` for a run's model. `key` stands for the rows and the code."""
    saved = run.under(paths.MODELS)
    manifest = read_manifest(saved)
    others = (paths.WEIGHTS, MANIFEST, "config.json")
    tokenizer = sorted(file for file in saved.iterdir() if file.name not in others)
    key = key_of(key, manifest["max_length"], manifest.get("word_breaks"), *tokenizer)
    path = Path(paths.TOKENS, run.backbone, manifest["kind"], f"{name}.npz")
    with (
        suppress(OSError, EOFError, ValueError, KeyError, BadZipFile),
        path.open("rb") as file,
        np.load(file) as stored,
    ):
        if stored["key"] == key:
            arrays = {part: stored[part] for part in ("ids", "starts", "lengths", "splits")}
            return Encoded(**arrays, truncated=int(stored["truncated"]))
    encoded = encode_pairs(model, pairs)
    with replacing(path) as temporary, temporary.open("wb") as new:
        np.savez(new, key=key, **vars(encoded))
    return encoded
