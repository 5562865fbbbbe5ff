"""The answers in a table whose columns the user did not name. Gold labels are never taken."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import NoReturn

import pandas as pd

from nlibias.core.answers import support_of
from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT, THREE_WAY, label_named
from nlibias.reading.gold import holds_labels
from nlibias.reading.layouts import first_of, plain
from nlibias.reading.pairs import Pairs
from nlibias.reading.predictions import columns as known
from nlibias.reading.predictions.joining import keys_of
from nlibias.reading.predictions.nested_outputs import LEAST_CONFIDENCE, lists_records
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
        _ask(reader, cause, [name for name in added if holds_labels(outputs[name])])
    answers = reader.read(outputs[chosen])
    unread = [name for name in added if name not in chosen and _holds_scores(outputs[name])]
    if unread and not is_data and support_of(answers) is None:
        reader.notes.append(
            f"{reader.origin}: only labels were read, so there is no AUC. If {unread[0]!r} holds "
            f"the system's scores, add --prediction-column {shlex.quote(unread[0])}"
        )
    return answers


def _holds_scores(column: pd.Series) -> bool:
    """Return whether it holds fractions, or lists of them."""
    texts = column.head(100).dropna().map(str)
    return bool(texts.str.fullmatch(r"[-+\d\s,e[\]]*+\.[-+\d\s,.e[\]]++").mean() > 0.5)


def usual_predictions(pairs: Pairs) -> str | None:
    """Return the data's own column with a name such as `prediction`, if it holds answers.

    Labelling tools have such a column too, with a list of the records that they were given.
    """
    table = pairs.table.frame.loc[pairs.frame.index]
    filled = [name for name, values in table.items() if values.count()]
    name = first_of(known.DECISIONS, filled)
    return None if name is None or lists_records(table[name]) else name


def likely_outputs(pairs: Pairs) -> list[str]:
    """Return the data's columns that may hold a system's scores, to offer to the user."""
    taken = (pairs.layout.premise, pairs.layout.hypothesis, pairs.layout.label)
    table = pairs.table.frame
    filled = [name for name in table if name not in taken and table[name].count()]
    return known.number_columns([name for name in filled if not holds_labels(table[name])])


def _ask(reader: OutputReader, cause: str, names: list[str]) -> NoReturn:
    flags = " or ".join(f"--prediction-column {shlex.quote(name)}" for name in names or ["NAME"])
    raise InputError(f"{reader.origin}: {cause}. Name the predictions with {flags}")


def _decision(
    outputs: pd.DataFrame, columns: list[str], added: list[str], pairs: Pairs, reader: OutputReader
) -> str | None:
    """Return the column of predicted labels, where no new one has a name that says so."""
    numbers = known.number_columns(added)
    labels = [name for name in added if holds_labels(outputs[name])]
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
    """Return whether a column repeats the gold labels, as the data spells them or by name."""
    if pairs.labelled and _is_copy(column, pairs, pairs.layout.label):
        return True
    if not holds_labels(column):
        return False
    keys = keys_of(column)
    names = keys.map({key: label_named(key) for key in keys.unique()})
    return names.tolist() == pairs.frame["label"].tolist()


def _is_confidence(numbers: pd.DataFrame, pairs: Pairs, reader: OutputReader) -> bool:
    """Return whether a score is high whatever the label beside it, as a confidence is."""
    if plain(numbers.columns[0]) not in _MAYBE_CONFIDENCE or reader.threshold is not None:
        return False
    score = pd.to_numeric(numbers.iloc[:, 0], errors="coerce")
    rejected = score[(pairs.frame["label"] != ENTAILMENT).to_numpy()]
    return bool(score.between(LEAST_CONFIDENCE, 1).all() and rejected.median() > 0.5)


def _gives(
    labels: pd.DataFrame, outputs: pd.DataFrame, reader: OutputReader, order: Sequence[str]
) -> bool:
    """Return whether the outputs, read in this order, give the predicted labels."""
    try:
        read = replace(reader, model_labels=order, notes=[]).read(outputs)["prediction"]
    except InputError:
        return False
    given = labels["prediction"]
    if NON_ENTAILMENT in (*order, *given.unique()):  # so only two labels can be compared
        return bool(((read == ENTAILMENT) != (given == ENTAILMENT)).mean() <= _ROUNDED)
    return bool((read != given)[given.notna()].mean() <= _ROUNDED)


def _with_numbers(
    decision: pd.DataFrame, outputs: pd.DataFrame, reader: OutputReader
) -> pd.DataFrame:
    """Read the predicted labels and, for the AUC, any numbers whose meaning is clear."""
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
    # Unnamed outputs are in the one order that gives the labels beside them, if only one does.
    if not reader.model_labels:
        count = reader.outputs or 0
        every = permutations(THREE_WAY if count == len(THREE_WAY) else BINARY) if count > 1 else ()
        orders = [list(order) for order in every if _gives(labels, outputs, reader, order)]
        if (order := reader.data_order(count)) in orders or len(orders) == 1:
            reader = replace(reader, model_labels=order if order in orders else orders[0])
    try:
        return reader.read(outputs).assign(prediction=labels["prediction"])
    except InputError as error:
        reader.notes.append(f"Only the predicted labels were used. {error}")
        return labels
