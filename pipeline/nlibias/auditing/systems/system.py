"""One audited system, with its answers on every test set."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nlibias.common.errors import InputError

# The key under which predictions.parquet says which model made it.
PROVENANCE = "nlibias"


@dataclass
class System:
    name: str
    model: str | None = None  # None if the predictions do not say which model made them
    revision: str | None = None
    calibration: dict[str, float] | None = None  # the shift that the answers already hold
    answers: dict[str, pd.DataFrame] = field(default_factory=dict)  # by test set
    # By test set: the Stress rows made from it, and the answers on them.
    stress: dict[str, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def check_uncalibrated(self) -> None:
        if self.calibration:
            raise InputError(
                f"The predictions of {self.name} already hold a calibration. "
                "Use those of an audit without one."
            )

    def describe(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("name", "model", "revision", "calibration")}
