"""The answers in a table whose columns the user did not name. Gold labels are never taken."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

import pandas as pd

from nlibias.core.labels import BINARY, ENTAILMENT, MISSING, label_named
from nlibias.reading.layouts import first_of, plain
from nlibias.reading.pairs import Pairs
from nlibias.reading.predictions import columns as known
from nlibias.reading.predictions.joining import keys_of
from nlibias.reading.predictions.nested_outputs import LEAST_CONFIDENCE
from nlibias.reading.predictions.values import OutputReader
from nlibias.runtime.errors import InputError

# Beside a predicted label, these often hold the confidence in that label, whichever it is.
_MAYBE_CONFIDENCE = ("score", "probability", "prob")
_MINICHECK = ["predlabel", "rawprob"]
_ROUNDED = 0.01  # the share of labels that rounded numbers may get wrong


def recognised(
    outputs: pd.DataFrame, pairs: Pairs, reader: OutputReader, is_data: bool
) -> pd.DataFrame:
    layout = pairs.layout
    taken = (layout.premise, layout.hypothesis, layout.label if is_data else None)
    columns = [name for name in outputs if plain(name) not in known.IDS and name not in taken]
    columns = [name for name in columns if not known.looks_like_id(name)] or columns
    # What came along from the data is not what the system added to it.
    added = [name for name in columns if is_data or not _is_copy(outputs[name], pairs)]
    numbers = known.number_columns(added)
    decision = first_of(known.DECISIONS, added)
    if decision is None and not is_data:
        decision = _decision(outputs, columns, added, pairs, reader)
    for name in filter(None, (decision, *numbers)):
        if len(alike := [other for other in added if plain(other) == plain(name)]) > 1:
            _ask(reader, f"the columns {' and '.join(map(repr, alike))} have the same name", alike)
    if decision and numbers and reader.threshold is None:
        return _with_numbers(outputs[[decision]], outputs[numbers], reader)
    chosen = numbers or ([decision] if decision else [])
    if not chosen and len(columns) == 1 and layout.hypothesis not in outputs:
        chosen = columns
    if not chosen and not added:
        chosen = known.number_columns([name for name in columns if name != layout.label])
    if not chosen:
        cause = f"none of the columns {', '.join(map(str, outputs))} is known to hold predictions"
        _ask(reader, cause, [name for name in added if _holds_labels(outputs[name])])
    return reader.read(outputs[chosen])


def _ask(reader: OutputReader, cause: str, names: list[str]) -> NoReturn:
    flags = " or ".join(f"--prediction-column {shlex.quote(name)}" for name in names or ["NAME"])
    raise InputError(f"{reader.origin}: {cause}. Name the predictions with {flags}")


def _decision(
    outputs: pd.DataFrame, columns: list[str], added: list[str], pairs: Pairs, reader: OutputReader
) -> str | None:
    """Return the column of predicted labels, where no new one has a name that says so."""
    numbers = known.number_columns(added)
    labels = [name for name in added if _holds_labels(outputs[name])]
    own = [name for name in added if not _is_gold(outputs[name], pairs)]
    if found := first_of(known.LABEL_LIKE, own):
        rivals = [name for name in labels if name in own and name != found]
        if rivals and found == pairs.layout.label:
            _ask(reader, f"{found!r} is also the data's column of gold labels", [*rivals, found])
        return found
    if (older := first_of(known.DECISIONS, columns)) and not labels:
        return older
    gold = first_of(known.LABEL_LIKE, [name for name in columns if name not in own])
    if gold is None or (numbers and not _is_confidence(outputs[numbers], pairs, reader)):
        return None
    new = [name for name in labels if name in own] or [name for name in labels if name != gold]
    if len(new) == 1 and not numbers:
        reader.notes.append(f"{reader.origin}: {new[0]!r} was read, since {gold!r} is the gold.")
        return new[0]
    # Right on every row: a perfect system, or a copy of the data with something else added.
    others = [name for name in added if name != gold]
    is_pipeline = list(outputs) == ["label", "score"] and ".json" in reader.origin
    if (others or pairs.layout.hypothesis in outputs) and not is_pipeline:
        _ask(
            reader, f"column {gold!r} is the same as the gold labels", [*(new or others)[:3], gold]
        )
    reader.notes.append(f"{reader.origin}: {gold!r} is the same as the gold label on every row.")
    return gold


def _is_copy(column: pd.Series, pairs: Pairs, of: str | None = None) -> bool:
    """Return whether the data has the same column."""
    own = pairs.table.frame.get(of or column.name)
    if own is None:
        return False

    def agree(rows: slice) -> bool:
        both = own[pairs.frame.index[rows]], column.iloc[rows]
        ours, theirs = (keys_of(each).str.lower() for each in both)
        return ours.array.equals(theirs.array)

    return agree(slice(100)) and agree(slice(None))  # most columns differ at once


def _is_gold(column: pd.Series, pairs: Pairs) -> bool:
    """Return whether it is the gold labels, under any name, as the data spells them or by their
    names.
    """
    if pairs.labelled and _is_copy(column, pairs, pairs.layout.label):
        return True
    if not _holds_labels(column):
        return False
    keys = keys_of(column)
    names = keys.map({key: label_named(key) for key in keys.unique()})
    return names.tolist() == pairs.frame["label"].tolist()


def _holds_labels(column: pd.Series) -> bool:
    spellings = set(keys_of(column.head(1000)).str.lower()) - MISSING
    return bool(spellings) and all(map(label_named, spellings))


def _is_confidence(numbers: pd.DataFrame, pairs: Pairs, reader: OutputReader) -> bool:
    """Return whether a score beside the right labels is high for all of them, as a
    confidence is.
    """
    if plain(numbers.columns[0]) not in _MAYBE_CONFIDENCE or reader.threshold is not None:
        return False
    score = pd.to_numeric(numbers.iloc[:, 0], errors="coerce")
    rejected = score[(pairs.frame["label"] != ENTAILMENT).to_numpy()]
    return bool(score.between(LEAST_CONFIDENCE, 1).all() and rejected.median() > 0.5)


def _with_numbers(
    decision: pd.DataFrame, outputs: pd.DataFrame, reader: OutputReader
) -> pd.DataFrame:
    """Read the predicted labels, and any numbers beside them whose meaning is clear, for
    the AUC.
    """
    names = [plain(frame.columns[0]) for frame in (decision, outputs)]
    if names == _MINICHECK and not reader.model_labels:
        reader = replace(reader, model_labels=BINARY[::-1])
        reader.notes.append(f"{reader.origin}: 1 was read as entailment, as MiniCheck writes it.")
    if names[1] not in _MAYBE_CONFIDENCE:
        with suppress(InputError):  # the numbers' own error is noted below
            reader = replace(reader, outputs=reader.spread(outputs).shape[1])
    labels = reader.read(decision)
    if labels.shape[1] > 1:
        return labels
    if names[1] in _MAYBE_CONFIDENCE:
        accepted = labels["prediction"] == ENTAILMENT
        score = pd.to_numeric(outputs.iloc[:, 0], errors="coerce")
        if not score[accepted].min() >= score[~accepted].max():
            reader.notes.append(
                f"{reader.origin}: {outputs.columns[0]!r} was not used, because it seems to be the "
                "confidence in each row's own label, not a score for entailment."
            )
            return labels
        if not score.between(0, 1).all():
            return labels.assign(score=score)
    # The data's order serves for unnamed outputs, if it gives the labels that stand beside them.
    if not reader.model_labels and (order := reader.data_order(reader.outputs or 0)):
        with suppress(InputError):
            found = replace(reader, model_labels=order, notes=[]).read(outputs)
            if (found["prediction"] != labels["prediction"]).mean() <= _ROUNDED:
                reader = replace(reader, model_labels=order)
    try:
        return reader.read(outputs).assign(prediction=labels["prediction"])
    except InputError as error:
        reader.notes.append(f"Only the predicted labels were used. {error}")
        return labels
