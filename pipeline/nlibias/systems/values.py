"""From outputs to answers: labels, class numbers, probabilities, logits or one score."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.labels import (
    ASK_FOR_ORDER,
    ENTAILMENT,
    LABELS,
    NON_ENTAILMENT,
    given_labels,
    label_named,
    output_labels,
)
from nlibias.reading.layouts import plain
from nlibias.runtime.errors import InputError
from nlibias.scoring import answers
from nlibias.systems.columns import NUMBERS, label_in

_MISSING = {"", "nan", "none", "null", "na", "n/a", "<na>", "-"}
_YES_OR_NO = {"true": ENTAILMENT, "yes": ENTAILMENT, "false": NON_ENTAILMENT, "no": NON_ENTAILMENT}
_ROUNDING = 0.02  # how far from 1 rounded probabilities may sum


@dataclass
class OutputReader:
    """Reads one system's outputs, and notes what it had to assume."""

    origin: str
    place: Callable[[int], str]
    model_labels: Sequence[str] | None = None
    threshold: float | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    gold_codes: Mapping[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        """The answers in these columns, with their index."""
        if outputs.shape[1] == 1:
            outputs = self._spread(outputs.iloc[:, 0])
        if outputs.shape[1] > 3:
            raise InputError(
                f"{self.origin} has {outputs.shape[1]} numbers for each pair, but an NLI model "
                "gives one, two or three. Name the right columns with --prediction-column."
            )
        found = self._one(outputs.iloc[:, 0]) if outputs.shape[1] == 1 else self._several(outputs)
        return found.set_axis(outputs.index)

    def _spread(self, column: pd.Series) -> pd.DataFrame:
        """A column of lists or mappings as several columns. Any other column stays as it is."""
        filled = column.dropna()
        first = filled.iloc[0] if len(filled) else None
        is_text = isinstance(first, str) and first.lstrip().startswith(("[", "{"))
        if not is_text and not isinstance(first, list | tuple | dict | np.ndarray):
            return column.to_frame()
        rows = {row: self._parts(value, row) for row, value in filled.items()}
        spread = pd.DataFrame(list(rows.values()), index=list(rows)).reindex(column.index)
        if spread.shape[1] <= 1 and 0 in spread:
            return spread.set_axis([column.name], axis=1)
        # A list's numbers keep the column's name, which may say that they are logits.
        return spread.rename(columns=lambda c: c if isinstance(c, str) else f"{column.name} {c}")

    def _parts(self, value: Any, row: Any) -> dict[Any, Any]:
        if isinstance(value, str):
            if value.strip().lower() in _MISSING:
                return {}
            try:
                value = json.loads(value.replace("'", '"').replace("nan", "NaN"))
            except ValueError:
                value = value.strip("[] ").split()  # as NumPy prints an array
        if isinstance(value, dict):
            # transformers' pipeline gives the top label with that label's score.
            return {0: value["label"]} if "label" in value else value
        if not isinstance(value, list | tuple | np.ndarray):
            raise InputError(f"{self.place(row)}: {value!r} is not a list, as the other rows are.")
        if len(value) and all(isinstance(v, dict) and {"label", "score"} <= set(v) for v in value):
            return {part["label"]: part["score"] for part in value}
        return dict(enumerate(value))

    def _numbers(self, column: pd.Series) -> NDArray[np.float64]:
        try:
            return column.astype("float64").to_numpy()
        except (TypeError, ValueError):
            text = column.astype("string").fillna("").str.strip()
        text = text.mask(text.str.lower().isin(_MISSING)).str.replace(",", ".")
        numbers = pd.to_numeric(text, errors="coerce")
        if (wrong := numbers.isna() & text.notna()).any():
            row = wrong.idxmax()
            raise InputError(
                f"{self.place(row)}: {str(column[row])[:60]!r} is not a number. "
                "Leave the cell empty if there is no prediction."
            )
        return numbers.to_numpy(dtype=float, na_value=np.nan)

    def _several(self, outputs: pd.DataFrame) -> pd.DataFrame:
        names = output_labels([label_in(column) for column in outputs.columns])
        if names is None:
            if all(str(column).startswith("LABEL_") for column in outputs.columns):
                outputs = outputs.sort_index(axis=1)  # transformers lists them by score
            names = given_labels(self.model_labels, outputs.shape[1], self.origin)
        values = np.column_stack([self._numbers(column) for _, column in outputs.items()])
        whole = values[~np.isnan(values).any(axis=1)]
        if ((whole < 0) | (whole > 1)).any() or "logit" in plain(outputs.columns[0]):
            return answers.from_logits(values, names, self.threshold)
        if (abs(whole.sum(axis=1) - 1) > _ROUNDING).any():
            self.notes.append(f"{self.origin}: some rows do not sum to 1, and were rescaled.")
            with np.errstate(invalid="ignore"):
                values = values / values.sum(axis=1, keepdims=True)
        return answers.from_probabilities(values, names, self.threshold)

    def _one(self, column: pd.Series) -> pd.DataFrame:
        sample = (str(value).strip() for value in column.dropna().head(1000))
        first = next((text for text in sample if text.lower() not in _MISSING), "")
        if first and not _is_number(first):
            return self._labels(column)
        values = self._numbers(column)
        known = values[~np.isnan(values)]
        name = str(column.name)
        own = output_labels([label_in(name)])
        is_score = own or self.threshold is not None or plain(name) in NUMBERS
        if not is_score and np.isin(known, (-1, 0, 1, 2)).all():
            return self._classes(pd.Series(values, column.index, name=column.name))
        names = own or given_labels(self.model_labels, 1, self.origin)
        if ((known >= 0) & (known <= 1)).all() and "logit" not in plain(name):
            if self.threshold is None:
                self.notes.append(f"{self.origin}: a score above 0.5 was taken as {names[0]}.")
            return answers.from_probabilities(values[:, None], names, self.threshold)
        if self.threshold is not None:
            return answers.from_score(values, names[0], self.threshold)
        if "logit" in plain(name):
            return answers.from_logits(values[:, None], names, None)
        raise InputError(
            f"{self.origin}: the scores run from {known.min():g} to {known.max():g}, so they are "
            "not probabilities. Give --threshold, the lowest score that means entailment."
        )

    def _classes(self, numbers: pd.Series) -> pd.DataFrame:
        """Class numbers. As in the data sets, −1 stands for no label."""
        numbers = numbers.mask(numbers == -1)
        spellings = self.class_names.get(str(numbers.name)) or self.model_labels
        codes: Mapping[int, str] = self.gold_codes
        if spellings:
            codes = dict(enumerate(given_labels(spellings, len(spellings), self.origin)))
        elif codes:
            order = ", ".join(f"{code} {name}" for code, name in sorted(codes.items()))
            self.notes.append(
                f"{self.origin}: class numbers were read as the data's are ({order}). "
                "--model-labels gives another order."
            )
        labels = numbers.map(codes)
        if (unknown := labels.isna() & numbers.notna()).any():
            row = unknown.idxmax()
            raise InputError(
                f"{self.place(row)}: nothing says which label {numbers[row]:g} stands for. "
                f"{ASK_FOR_ORDER}"
            )
        return answers.from_labels(labels.to_numpy(dtype=object))

    def _labels(self, column: pd.Series) -> pd.DataFrame:
        text = column.astype("string").fillna("").str.strip()
        text = text.mask(text.str.lower().isin(_MISSING))
        if text.dropna().head(1).str.fullmatch(r"LABEL_\d").all():
            digits = text.str.removeprefix("LABEL_")
            self.gold_codes = {}  # these numbers are the model's own
            return self._classes(pd.Series(self._numbers(digits), column.index))
        names = {}
        for spelling in text.dropna().unique():
            names[spelling] = label_named(spelling) or _YES_OR_NO.get(plain(spelling))
            if names[spelling] is None:
                raise InputError(
                    f"{self.place(text.eq(spelling).fillna(False).idxmax())}: the prediction "
                    f"{spelling[:60]!r} is not a label. Use one of {', '.join(LABELS)}, "
                    "or leave the cell empty if there is no prediction."
                )
        return answers.from_labels(text.astype(object).map(names).to_numpy(dtype=object))


def _is_number(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True
