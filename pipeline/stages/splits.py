"""Step 2. Copy the training, dev and test sets from data/pairs to data/splits.

As in Zhou and Bansal §5.1, MNLI's mismatched set is the dev set and its matched set the test set.
This stage also settles the cue words and Stress phrases, and what each model takes from the data,
which `plan` cannot know since it runs before the data exist.
"""

import shutil
from typing import Any

import pandas as pd

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT, THREE_WAY
from nlibias.core.words import words
from nlibias.data.cues import PAPERS, Cues
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_json
from nlibias.scoring.cue_words import contradiction_words, cues_of
from nlibias.study.data.stage_files import DataFacts, read_plan, write_table


def _place(part: str, name: str) -> int:
    """Write a split, and return its number of labels.

    Unless it has all three, the others become non-entailment.
    """
    source, target = paths.pairs(name), paths.split(part)
    labels = set(pd.read_parquet(source, columns=["label"])["label"])
    if labels == set(THREE_WAY):
        shutil.copyfile(source, target)
        return 3
    if ENTAILMENT not in labels or len(labels) == 1:
        raise InputError(
            f"{paths.PARAMS}: splits.{part}: {name} has only {' and '.join(sorted(labels))} rows. "
            f"It needs entailments and others: check datasets.{name}."
        )
    rows = pd.read_parquet(source)
    merged = rows["label"].astype("str").where(rows["label"] == ENTAILMENT, NON_ENTAILMENT)
    write_table(target, rows.assign(label=merged))
    print(f"{name} has two labels.")
    return 2


def _cues(task: dict[str, Any]) -> Cues:
    train = pd.read_parquet(paths.split("train"), columns=["premise", "hypothesis", "label"])
    usual, given = cues_of(train), task["cue_words"]
    if given == "found":
        cue_words = tuple(cue.word for cue in contradiction_words(train))
    else:
        cue_words = usual.words if given is None else tuple(map(_one_word, given))
    if cue_words != PAPERS.words:
        print(f"The cue words are: {', '.join(cue_words) or 'none'}.")
    return Cues(words=cue_words, phrases=usual.phrases | task["phrases"])


def _one_word(text: str) -> str:
    if len(read := words(text)) != 1:
        raise InputError(
            f"{paths.PARAMS}: task.cue_words: {text!r} is read as the words {read}. List one."
        )
    return read[0]


def main() -> None:
    plan = read_plan("splits")
    paths.UNSCORED.mkdir(parents=True, exist_ok=True)
    write_json(paths.SPLIT_LABELS, {part: _place(part, n) for part, n in plan["splits"].items()})
    write_json(paths.CUES, _cues(plan["task"]).model_dump())
    for name in plan["unscored"]:
        shutil.copyfile(paths.pairs(name), paths.UNSCORED / paths.pairs(name).name)
    write_json(paths.HELPERS_PLACEHOLDER, None)
    facts = DataFacts.read()
    for command, selects_on_dev in plan["selects_on_dev"].items():
        # Without the dev set's hash, an edit to that set cannot train this model again.
        used = facts if selects_on_dev else facts._replace(dev_hash="")
        write_json(paths.facts(*command.split()), used._asdict())
