"""Which weights a model has, and whose they were."""

import hashlib
from pathlib import Path
from typing import Any

from nlibias.runtime.files import read_json, sha256

# In a copy of a model: the name and revision of what was copied.
ORIGIN = "origin.json"


def revision_of(name: str) -> str | None:
    """The Hub commit that was loaded, or the hash of a folder's weights.

    It is of the weights alone, so that a report saved beside them changes nothing.
    """
    if (folder := Path(name)).is_dir():
        files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("*model*.bin"))
        return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()
    from huggingface_hub import try_to_load_from_cache

    source, _, revision = name.partition("@")
    found = try_to_load_from_cache(source, "config.json", revision=revision or None)
    return Path(found).parent.name if isinstance(found, str) else None  # named after the commit


def origin_of(name: str) -> dict[str, Any]:
    """The `model` that someone else fine-tuned, and that it has had no `steps` here yet."""
    copied = Path(name, ORIGIN)
    return (read_json(copied) if copied.is_file() else {"model": name}) | {"steps": 0}
