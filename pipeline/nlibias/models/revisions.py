"""Which weights a model has."""

import hashlib
from pathlib import Path

from nlibias.runtime.files import key_of, sha256


def split_revision(name: str) -> tuple[str, str | None]:
    """`owner/name@revision` in its two parts. A folder's name may hold an @."""
    source, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    return source, revision or None


def local_folder(name: str, commit: str | None = None) -> Path | None:
    """Return the folder itself, or a Hub model's cached one, which is named for its commit."""
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    source, revision = split_revision(name)
    try:
        found = try_to_load_from_cache(source, "config.json", revision=commit or revision)
    except HFValidationError:  # a function, or a folder on another machine
        return None
    return Path(found).parent if isinstance(found, str) else None


def weights_hash(name: str | Path, commit: str | None = None) -> str | None:
    """Return a hash of the weights alone, so that a report saved beside them changes nothing."""
    if (folder := local_folder(str(name), commit)) is None:
        return None
    files = sorted(folder.glob("*.safetensors")) or sorted(folder.glob("*model*.bin"))
    return hashlib.sha256("".join(map(sha256, files)).encode()).hexdigest()


def revision_of(name: str) -> str | None:
    """Return the Hub commit that was loaded, or the hash of a folder's weights."""
    if Path(name).is_dir():
        return weights_hash(name)
    folder = local_folder(name)
    return folder.name if folder else None


def settings_hash(name: str) -> str:
    """Return a hash of what else decides a folder's answers: its labels, tokenizer and so on."""
    kinds = (
        "*config.json",
        "tokenizer.json",
        "vocab*",
        "nlibias.json",
        "*.jinja",
        "*.model",
        "*.py",
    )
    return key_of(*sorted({path for kind in kinds for path in Path(name).glob(kind)}))
