"""The file of one run: its answers on each test set, and a record of how it was made."""

import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import expit, logit

from nlibias.core.answers import PROVENANCE, from_probabilities
from nlibias.core.plan import Name, Seed
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import replacing
from nlibias.runtime.paths import Run
from nlibias.runtime.records import Record, refuse_newer
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.slices import Slice

FORMAT = 1  # of a study's folder, and of each run in it
_STEPS = [2.0**-power for power in range(4, 16)]  # of a probability's log-odds, the coarsest first
AUC_PLACES = 3
_SUFFIX = "_log_odds"  # of each label's column


class RunRecord(Record):
    format: int
    backbone: Name
    method: Name
    seed: Seed
    weights: str  # their hash; for predictions made by other code, that of the predictions
    parent: str | None = None  # the weights of the baseline that it goes on from
    plan: dict[str, Any]
    test_sets: dict[str, str]  # the hash of the rows that it answers in each
    # From the stage that trained it.
    commit: str | None = None
    device: str | None = None
    device_name: str | None = None
    threads: int | None = None
    precision: str | None = None
    versions: dict[str, str | None] | None = None
    steps: int | None = None
    seconds: float | None = None
    finished: str | None = None
    history: dict[str, list[Any]] = Field(default_factory=dict)  # columns of its history.csv
    origin: dict[str, Any] | None = None  # if it came fine-tuned
    # What it was trained on.
    training_rows: str | None = None  # the hash of the training set
    pretrained: str | None = None  # the hash of the backbone's weights or word vectors
    counts: dict[str, int] = Field(default_factory=dict)  # of its rows: removed, added and so on
    seen: dict[str, int] = Field(default_factory=dict)  # test pairs among the rows that it adds
    forgettables: dict[str, Any] | None = None  # the statistics of those found on its machine
    explanations: dict[str, Any] | None = None  # by LIME, of it and its parent

    @property
    def run(self) -> Run:
        return Run(self.backbone, self.method, self.seed)


class StoredRun(NamedTuple):
    record: RunRecord
    path: Path

    @classmethod
    def open(cls, path: Path) -> "StoredRun":
        try:
            values = json.loads((pq.read_schema(path).metadata or {})[PROVENANCE.encode()])
            refuse_newer(path, values["format"], FORMAT)
            return cls(RunRecord.model_validate(values), path)
        except (OSError, KeyError, ValueError):
            raise _damaged(path) from None

    def answers(self, test_set: str) -> pd.DataFrame:
        """Return its answers on a test set, indexed by their rows' places in it."""
        try:
            table = pq.read_table(self.path, page_checksum_verification=True).to_pandas()
        except (OSError, ValueError):
            raise _damaged(self.path) from None
        table = table[table.pop("test_set") == test_set].set_index("row")
        labels = tuple(name.removesuffix(_SUFFIX) for name in table.columns)
        return _answers(table.to_numpy(), labels).set_axis(table.index)


def _answers(log_odds: NDArray[np.float32], labels: tuple[str, ...]) -> pd.DataFrame:
    return from_probabilities(expit(log_odds.astype(float)).astype(np.float32), labels)


def _damaged(path: Path) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a run that `nlibias publish` wrote. Restore it from git, or "
        "move it away. For predictions made by other code, use `nlibias publish --predictions`."
    )


def coarse_log_odds(
    probabilities: pd.DataFrame, rows: pd.DataFrame, areas: Sequence[Slice]
) -> pd.DataFrame:
    """Return the probabilities' log-odds, on the coarsest grid that leaves their scores alone.

    Every label stays, since a row whose label would change is not rounded. So does the AUC on each
    of the `areas`, to three places. The low bytes of such numbers are zero, so they compress well.
    """
    labels, values = tuple(probabilities.columns), probabilities.to_numpy(np.float32)
    answers, exact = from_probabilities(values, labels), logit(values.astype(float))

    def aucs(given: pd.DataFrame) -> list[float | None]:
        [scores] = score(rows, [given], areas, Rules())
        return [auc.value and round(auc.value, AUC_PLACES) for auc in scores.values()]

    wanted = aucs(answers)
    for step in _STEPS:
        rounded = (np.round(exact / step) * step).astype(np.float32)
        changed = _answers(rounded, labels)["prediction"] != answers["prediction"]
        rounded[changed] = exact[changed]
        if aucs(_answers(rounded, labels)) == wanted:
            return pd.DataFrame(rounded, probabilities.index, labels)
    return pd.DataFrame(exact.astype(np.float32), probabilities.index, labels)


def write_run(folder: Path, record: RunRecord, log_odds: Mapping[str, pd.DataFrame]) -> StoredRun:
    """Write a run's file, from each label's log-odds on each test set, indexed by row.

    Its name ends in a hash of its content, so no two people write different files of one name.
    """
    frame = pd.concat(log_odds, names=["test_set", "row"]).add_suffix(_SUFFIX)
    encodings = dict.fromkeys(frame.columns, "BYTE_STREAM_SPLIT") | {"row": "DELTA_BINARY_PACKED"}
    frame = frame.reset_index().astype({"row": np.int32})
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = json.dumps(record.as_json(), separators=(",", ":"), allow_nan=False)
    content = io.BytesIO()
    with pq.ParquetWriter(
        content,
        table.schema.remove_metadata(),
        compression="brotli",
        compression_level=5,
        use_dictionary=["test_set"],
        column_encoding=encodings,
        write_page_checksum=True,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({PROVENANCE: metadata})
    digest = hashlib.sha256(content.getvalue()).hexdigest()[:10]
    path = folder / record.backbone / f"{record.method}-{record.seed}-{digest}.parquet"
    with replacing(path) as temporary:
        temporary.write_bytes(content.getvalue())
    return StoredRun(record, path)
