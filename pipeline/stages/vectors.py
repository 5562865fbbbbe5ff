"""Step 4. Give a sentence encoder its word vectors (Zhou and Bansal §4.1), in data/pretrained/NAME.

`word_vectors` looks up the words of the training rows alone, so that a new test set trains nothing.
"""

from itertools import chain
from pathlib import Path

import pandas as pd
from safetensors.numpy import save_file

from nlibias.data.vectors import vocabulary_of, word_vectors
from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.data.stage_files import read_cues, read_plan


def main(name: str) -> None:
    source = Path(read_plan("vectors", name)["vectors"])
    rows = pd.read_parquet(paths.TRAINING_ROWS)
    phrases = read_cues().phrases.values()
    vocabulary = vocabulary_of(chain(rows["premise"], rows["hypothesis"], *phrases))
    table, covered = word_vectors(source, vocabulary)
    folder = paths.PRETRAINED / name
    write_json(folder / paths.VOCABULARY, vocabulary)
    save_file({"embedding.weight": table}, folder / paths.WEIGHTS)
    print(f"{source} has vectors for {covered:,} of {len(vocabulary):,} words")
