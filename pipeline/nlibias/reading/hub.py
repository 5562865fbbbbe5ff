"""Data sets on the Hugging Face Hub, named `owner/name`, `…:split` or `…:config:split`."""

import re
from pathlib import Path

from nlibias.reading.columnar import from_dataset
from nlibias.reading.sheets import Sheet, choose
from nlibias.runtime.errors import InputError

_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::([^:]+))??(?::([^:]+))?", re.ASCII)


def is_hub_name(source: str) -> bool:
    """False for a likely mistyped path: it has a file's ending, or its folder exists."""
    match = _NAME.fullmatch(source)
    if not match:
        return False
    return not (re.search(r"\.[A-Za-z]{2,}$", match[1]) or Path(match[1]).parent.is_dir())


def read_hub(source: str) -> Sheet:
    """Only data files are read: `datasets` no longer runs a repository's loading script."""
    import datasets

    name, *parts = source.split(":")
    config = parts[0] if len(parts) == 2 else None
    split = parts[-1] if parts else None
    try:
        if split is None:
            split = choose(datasets.get_dataset_split_names(name), None, "split", name)
        dataset = datasets.load_dataset(name, config, split=split)
    except InputError:
        raise
    except Exception as error:  # The client raises many unrelated types.
        raise InputError(
            f"{source}: no such file or folder, and it could not be read as a Hub data set "
            f"({error}). Name a data set as owner/name:split or owner/name:config:split."
        ) from None
    return from_dataset(dataset, source)
