"""What an audit or the pipeline wrote into its predictions about the model that made them."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nlibias.scoring.answers import PROVENANCE


def provenance_of(source: Any) -> dict[str, Any]:
    """Empty for predictions from anywhere else, and for a file that cannot be read."""
    if isinstance(source, pd.DataFrame):
        return source.attrs.get(PROVENANCE, {})
    if not isinstance(source, str | Path) or not str(source).endswith(".parquet"):
        return {}
    try:
        metadata = pq.read_schema(source).metadata or {}
    except (OSError, pa.ArrowInvalid):
        return {}
    return json.loads(metadata.get(b"PANDAS_ATTRS", "{}")).get(PROVENANCE, {})
