"""The public `Model`: a system, with its name."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from nlibias.core.answers import LOGIT
from nlibias.reading.conversion import joined_passages
from nlibias.runtime.errors import InputError
from nlibias.scoring.calibration import CalibrationRecord, SystemRecord
from nlibias.systems.system import Cached, System


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. `revision` is a Hub commit, or a hash of a folder's weights."""

    name: str
    revision: str | None
    score: System = field(repr=False)  # without the calibration
    notes: list[str] = field(repr=False)
    calibration: CalibrationRecord | None = field(default=None, repr=False)
    # The rest is for the package's own use.
    _setup: dict[str, str] = field(default_factory=dict, repr=False)  # as `ModelOptions` gives it
    _parameters: int | None = field(default=None, repr=False)
    _cache: Cached | None = field(default=None, repr=False)
    _has_files: bool = field(default=True, repr=False)  # which `name` leads to, if it has weights

    def predict(self, pairs: pd.DataFrame | Iterable[tuple[str, str]]) -> pd.DataFrame:
        """Return a row for each (premise, hypothesis): `prediction`, `p_entailment` and so on.

        A premise may be a list of passages, as in a file.
        """
        columns = ["premise", "hypothesis"]
        try:
            frame = pairs if isinstance(pairs, pd.DataFrame) else pd.DataFrame(pairs, None, columns)
            frame = frame[columns].map(joined_passages)
            is_text = frame.map(lambda value: isinstance(value, str)).to_numpy().all()
        except (KeyError, ValueError):
            is_text = False
        if not is_text:
            raise InputError(
                "Give a list of (premise, hypothesis) texts, or a DataFrame with those columns."
            )
        if frame.empty:
            return pd.DataFrame({"prediction": []})
        answers = self.score(frame).set_axis(frame.index).drop(columns=LOGIT, errors="ignore")
        self._finish()
        return self.calibration.apply(answers, frame, self.name) if self.calibration else answers

    __call__ = predict

    @property
    def _record(self) -> SystemRecord:
        known = {"model": self.name, "revision": self.revision, "setup": self._setup}
        return SystemRecord.of(self.name, known)

    def _finish(self) -> None:
        if self._cache:
            self._cache.finish()
