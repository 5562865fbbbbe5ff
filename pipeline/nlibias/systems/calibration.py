"""A fitted calibration: its file, the checks on its use, and applying it to answers."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nlibias.core.words import DOCUMENT_WORDS, WORD, count_shared
from nlibias.models.revisions import weights_hash
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import FORMAT, read_record
from nlibias.scoring.answers import DETAILS, from_probabilities, probabilities_of
from nlibias.scoring.shift import Shift
from nlibias.systems.asking import setup_text

_SKETCH = 128  # the smallest row hashes: a random sample that any copy of the rows repeats
_BREAKS = "ICU's, in place of `word`, for vowel signs and for scripts without spaces"
_LIMIT = 100  # far above any fitted shift, and far below where exp() overflows


@dataclass(frozen=True)
class Calibration:
    shift: Shift
    threshold: float | None
    model: str | None
    revision: str | None
    sketch: list[int]
    copy_of: str | None = None  # the hash of the same weights in the files that they came in
    setup: dict[str, str] = field(default_factory=dict)  # the prompt and splitting, as in `Asking`

    @classmethod
    def read(cls, path: Path) -> "Calibration":
        record = read_record(path, "calibrate", "shift")
        try:
            shift = Shift(*(float(record["shift"][key]) for key in ("intercept", "slope")))
            threshold = None if record["threshold"] is None else float(record["threshold"])
            sketch = [int(part[:16], 16) for part in record["fitted_on"]["sketch"].split(" ")]
            whose = record["model"], record["revision"]
            setup = dict(record.get("setup", {}))
            found = cls(shift, threshold, *whose, sketch, record.get("copy_of"), setup)
        except (AttributeError, KeyError, TypeError, ValueError):
            shift = Shift(math.nan)
        if not abs(shift.intercept) + abs(shift.slope) < _LIMIT:
            raise InputError(f"{path} is damaged. Fit it again with `nlibias calibrate`.")
        return found

    def record(self, fitted_on: dict[str, Any]) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "shift": asdict(self.shift),
            "formula": "Add intercept + slope * overlap to the entailment logit.",
            "overlap": {
                "word": WORD.pattern,
                "word_breaks": _BREAKS,
                "document_words": DOCUMENT_WORDS,
            },
            "threshold": self.threshold,
            "model": self.model,
            "revision": self.revision,
            **({"copy_of": self.copy_of} if self.copy_of else {}),
            **({"setup": self.setup} if self.setup else {}),
            "fitted_on": {**fitted_on, "sketch": " ".join(f"{n:x}" for n in self.sketch)},
        }

    def check(self, model: str | None, revision: str | None, setup: dict[str, str]) -> list[str]:
        """Refuse another model. Where one side is not known, return a warning."""
        if model is None or self.model is None:
            return [
                "It could not be checked that the calibration belongs to this model, because a "
                "file of predictions does not say which model made it."
            ]
        self.check_setup(setup)
        if revision == self.revision and (revision or model == self.model):
            return []
        if self.copy_of and self.copy_of in (revision, weights_hash(model, revision)):
            return []
        raise InputError(
            f"The calibration was fitted for {_version(self.model, self.revision)}, not for "
            f"{_version(model, revision)}. Fit one for this model with `nlibias calibrate`."
        )

    def check_setup(self, setup: dict[str, str]) -> None:
        if self.model is not None and setup != self.setup:
            then, now = (
                setup_text(each) or "no --prompt, --claims or --evidence"
                for each in (self.setup, setup)
            )
            raise InputError(
                f"The calibration was fitted with {then}, and this run has {now}. Give the same "
                "options, or fit another with `nlibias calibrate`."
            )

    def share_seen(self, hashes: NDArray[np.uint64]) -> float:
        """About what share of the rows that it was fitted on are among these."""
        return float(np.isin(np.array(self.sketch, dtype=np.uint64), hashes).mean())

    def apply(self, answers: pd.DataFrame, pairs: pd.DataFrame, origin: str) -> pd.DataFrame:
        probabilities, names = needed_probabilities(answers, origin)
        if answers.attrs.get("threshold") not in (None, self.threshold):
            raise InputError(
                "The calibration was not fitted with this --threshold. Leave the option out, "
                "since the file holds its own, or fit the calibration again with it."
            )
        shared, total, _ = count_shared(pairs["premise"], pairs["hypothesis"], documents=True)
        overlap = shared / np.maximum(total, 1)
        shifted = self.shift.apply(probabilities, names, overlap)
        result = from_probabilities(shifted, names, self.threshold).set_axis(answers.index)
        return result.assign(**answers.filter(DETAILS))


def sketch_of(hashes: NDArray[np.uint64]) -> list[int]:
    return np.unique(hashes)[:_SKETCH].tolist()


def needed_probabilities(
    answers: pd.DataFrame, origin: str
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    probabilities, names = probabilities_of(answers)
    if not names:
        raise InputError(
            f"{origin} gives no probabilities, and calibration shifts a probability. Use the "
            "model itself, or predictions that hold probabilities or logits."
        )
    probabilities = np.where(answers[["prediction"]].isna(), np.nan, probabilities)
    return probabilities, names


def _version(model: str, revision: str | None) -> str:
    return f"{model} (revision {revision[:12]})" if revision else model
