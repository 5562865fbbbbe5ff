"""predictions.parquet and edits.parquet: each pair that was scored, with every system's answer."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from nlibias.auditing.classes import outcomes
from nlibias.auditing.regressions import Regressions
from nlibias.auditing.subjects import Subject
from nlibias.auditing.test_sets import TestSet
from nlibias.reading.layouts import first_of, free_name
from nlibias.scoring.answers import LOGIT, PROVENANCE
from nlibias.scoring.slices import group_values
from nlibias.systems.columns import IDS

_PAIR = ["premise", "hypothesis", "label", "overlap", "bin"]


def _side_by_side(answers: Iterable[pd.DataFrame]) -> dict[str, pd.Series]:
    """The second system's columns end in `_2`, and so on."""
    return {
        f"{name}_{number}" if number > 1 else name: values
        for number, each in enumerate(answers, 1)
        for name, values in each.astype({"prediction": "string"}).items()
        if name != LOGIT
    }


def predictions_of(
    test_sets: list[TestSet],
    subjects: list[Subject],
    losses: dict[str, dict[str, Regressions]],
    to_label: dict[str, pd.Series],
) -> pd.DataFrame:
    """The data's other columns come last. One whose name is taken begins with `source_`."""
    parts, others = [], []
    for test_set in test_sets:
        frame = subjects[0].answered(test_set)[0] if subjects else test_set.frame
        part, keys = frame[_PAIR], [first_of(IDS, frame.columns), *test_set.groups]
        for column in filter(None, keys):
            name = "source_dataset" if column == "dataset" else column
            part = part if name in part else part.assign(**{name: group_values(frame[column])})
        answers = _side_by_side(subject.answers[test_set.name] for subject in subjects)
        part = part.assign(dataset=test_set.name, **(answers or {"prediction": None}))
        if subjects and test_set.template:
            wins = outcomes(test_set.frame, subjects[0].answers[test_set.name])["wins"]
            part = part.assign(wins=wins.astype("boolean"))
        if any(losses.values()):
            lost = [row for found in losses[test_set.name].values() for row in found.newly_wrong]
            part = part.assign(newly_wrong=part.index.isin(lost))
        if test_set.name in to_label:
            rows = to_label[test_set.name].index
            part = part.assign(label_first=pd.Series(range(1, len(rows) + 1), rows, dtype="Int64"))
        parts.append(part)
        others.append(frame.drop(columns=[*_PAIR, *filter(None, keys)]))
    table, carried = pd.concat(parts, ignore_index=True), _stacked(others)
    names: list[str] = []
    for column, values in carried.items():
        names.append(free_name(column, table, carried))
        table[names[-1]] = values
    if subjects:
        table.attrs = {PROVENANCE: subjects[0].describe() | ({"carried": names} if names else {})}
    return table


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that is not of one type in all of them becomes text."""

    def kind(values: pd.Series) -> str:
        return str(pa.array(values.dropna().head(100)).type)

    kinds = pd.DataFrame([{name: kind(values) for name, values in each.items()} for each in tables])
    mixed = kinds.columns[kinds.nunique() > 1]
    as_text = (each.astype({name: "string" for name in mixed if name in each}) for each in tables)
    return pd.concat(as_text, ignore_index=True)


def edits_of(test_sets: list[TestSet], subjects: list[Subject]) -> pd.DataFrame | None:
    """None unless a model was tested on edits. A system that was not has no answers here."""
    parts = []
    for name in (each.name for each in test_sets if not each.pairs.labelled):
        if made := [subject.made[name] for subject in subjects if name in subject.made]:
            answers = _side_by_side(answers for _, answers in made)
            parts.append(made[0][0].assign(dataset=name, rule_generated=True, **answers))
    return pd.concat(parts, ignore_index=True) if parts else None
