"""The files that a model is trained from."""

from pathlib import Path
from typing import NamedTuple

from nlibias.core.plan import BASELINE, Plan
from nlibias.runtime import paths
from nlibias.runtime.files import sha256


class RunInputs(NamedTuple):
    rows: Path
    start: Path
    teacher: Path | None = None  # the baseline, where its answers are read but it is not the start

    @classmethod
    def of(cls, run: paths.Run, plan: Plan) -> "RunInputs":
        rows, baseline = paths.subset(run.method), run._replace(method=BASELINE).under(paths.MODELS)
        if plan.architecture is None:
            return cls(rows, baseline)
        teacher = baseline if BASELINE in plan.inputs else None
        return cls(rows, paths.PRETRAINED / run.backbone, teacher)

    def hashes(self) -> dict[str, str]:
        """Of those that exist."""
        found = self._asdict().items()
        return {name: sha256(path) for name, path in found if path and path.exists()}
