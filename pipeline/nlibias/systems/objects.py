"""The objects of `transformers` and `sentence-transformers` that a caller may hold."""

from typing import Any

from nlibias.runtime.errors import InputError

_LIBRARIES = ("transformers", "sentence_transformers")


def _is_theirs(value: Any) -> bool:
    """A subclass of the caller's own is a function like any other, and is called."""
    return type(value).__module__.partition(".")[0] in _LIBRARIES


def is_with_tokenizer(value: Any) -> bool:
    """Whether it is (model, tokenizer), and not two models."""
    is_two = isinstance(value, tuple | list) and len(value) == 2
    return is_two and hasattr(value[0], "config") and hasattr(value[1], "convert_tokens_to_ids")


def parts_of(value: Any, trust_remote_code: bool) -> tuple[Any, Any, int | None] | None:
    """The network, tokenizer and most tokens of a `pipeline`, a `CrossEncoder`, a model with its
    tokenizer or a model alone; None for anything else."""
    if is_with_tokenizer(value):
        return value[0], value[1], None
    if not _is_theirs(value):
        return None
    if getattr(value, "tokenizer", None) is not None and hasattr(value, "model"):
        return value.model, value.tokenizer, getattr(value, "max_seq_length", None)
    if not hasattr(value, "config") or not getattr(value, "name_or_path", None):
        raise InputError(
            f"A {type(value).__name__} alone cannot score pairs. Give a pipeline, a CrossEncoder "
            "or (model, tokenizer)."
        )
    from nlibias.models.hub_files import open_tokenizer

    return value, open_tokenizer(value.name_or_path, trust_remote_code), None
