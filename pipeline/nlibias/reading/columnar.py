"""Tables whose columns have types: Parquet, Arrow, NumPy, DataFrames and `datasets` objects."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nlibias.reading import limits
from nlibias.reading.decoding import first_bytes
from nlibias.reading.sheets import Sheet, check_names, column_of
from nlibias.runtime.errors import InputError


def read_columnar(path: Path, origin: str) -> Sheet:
    start = first_bytes(path, 6)
    try:
        with pa.OSFile(str(path)) as file:
            if start.startswith(b"PAR1"):
                _check_parquet_size(file, origin)
                table = pq.ParquetFile(file).read()
            else:
                opener = pa.ipc.open_file if start == b"ARROW1" else pa.ipc.open_stream
                table = opener(file).read_all()
        table.validate(full=True)
        limits.check_expansion(path.stat().st_size, sum(map(_size, table.to_batches())), origin)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(
            f"{origin}: the file is damaged or cut short ({error}). Copy it again."
        ) from None
    return _from_arrow(table, origin, _stored_class_names(table.schema))


def _check_parquet_size(file: pa.NativeFile, origin: str) -> None:
    """A file stores a repeated value once, so count what it spells out before that is done."""
    packed, metadata = file.size(), pq.read_metadata(file)
    groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    stated = sum(chunk.total_uncompressed_size + chunk.num_values for chunk in chunks)
    limits.check_expansion(packed, stated, origin)
    texts = list({c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"})
    spelled, coded = 0, pq.ParquetFile(file, read_dictionary=texts)
    for column in texts:  # one at a time, since Arrow reads no nested dictionary in parts
        for number in range(metadata.num_row_groups):
            spelled += sum(map(_size, coded.read_row_group(number, [column]).to_batches()))
            limits.check_expansion(packed, spelled, origin)


def _size(values: Any) -> int:
    """Return the bytes of a batch or an array, once each repeat of a text is spelled out."""
    if isinstance(values, pa.RecordBatch | pa.StructArray):
        parts = values.columns if isinstance(values, pa.RecordBatch) else values.flatten()
        return sum(map(_size, parts))
    if isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return _size(values.values)
    if isinstance(values, pa.DictionaryArray) and not pa.types.is_primitive(values.type.value_type):
        with suppress(pa.ArrowNotImplementedError):
            return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    return int(values.nbytes)


def read_array(path: Path, origin: str) -> Sheet:
    try:
        # Mapped, so that a false size in the header cannot fill the memory.
        frame = pd.DataFrame(np.array(np.load(path, mmap_mode="r", allow_pickle=False)))
    except (ValueError, EOFError, TokenError) as error:
        raise InputError(
            f"{origin}: the array cannot be read ({error}). Copy it again if it is cut short, or "
            "save numbers or strings with a row for each pair. Objects are never unpickled."
        ) from None
    return from_frame(frame, origin)


def from_dataset(dataset: Any, origin: str) -> Sheet:
    # Slicing applies any shuffle or selection, which `dataset.data` does not.
    table = dataset.with_format("arrow")[:]
    features = dataset.features.items()
    names = {column: list(f.names) for column, f in features if hasattr(f, "int2str")}
    return _from_arrow(table, origin, names)


def from_frame(frame: pd.DataFrame, origin: str) -> Sheet:
    """Return a copy with plain column names. An index that has a name becomes a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(named) if named else frame
    names = [str(name) for name in frame.columns]
    check_names(names, origin)
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        loose = column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype)
        columns[name] = column_of(column.tolist()) if loose else column.reset_index(drop=True)
    return Sheet(pd.DataFrame(columns), origin, "row", np.arange(1, len(frame) + 1))


def _from_arrow(table: pa.Table, origin: str, class_names: dict[str, list[str]]) -> Sheet:
    check_names(table.column_names, origin)
    table = table.select([n for n in table.column_names if not n.startswith("__index_level_")])
    frame = table.replace_schema_metadata().to_pandas(integer_object_nulls=True)
    return replace(from_frame(frame, origin), class_names=class_names)


def _stored_class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the names of each ClassLabel column, which `datasets` writes into the schema."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: [str(name) for name in feature["names"]]
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}
