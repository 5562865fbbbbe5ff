"""Which columns hold the premise, the hypothesis and the label."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nlibias.core.words import normalise
from nlibias.runtime.errors import InputError, suggest

# Premise and hypothesis, in order of precedence.
LAYOUTS = (
    ("premise", "hypothesis"),
    ("sentence1", "sentence2"),
    ("sentence_a", "sentence_b"),
    ("context", "hypothesis"),
    ("evidence", "claim"),
    ("doc", "claim"),
    ("document", "claim"),
    ("grounding", "generated_text"),
    ("retrieved_contexts", "response"),
    ("contexts", "answer"),
    ("context", "claim"),
    ("context", "response"),
    ("context", "query"),
    ("document", "summary"),
    ("text", "hypothesis"),
    ("text", "text_pair"),
    ("text1", "text2"),
    ("text_a", "text_b"),
)
LABEL_COLUMNS = (
    "gold_label",
    "gold",
    "label",
    "labels",
    "true_label",
    "entailment_judgment",
    "entailment_label",
    "verdict",
)


@dataclass(frozen=True)
class Layout:
    premise: str
    hypothesis: str
    label: str | None
    notes: tuple[str, ...]


def plain(name: str) -> str:
    """A column's name without case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", normalise(name))


def matching(
    columns: Sequence[str], premise: str | None, hypothesis: str | None
) -> list[tuple[str, str]]:
    """The layouts that the columns hold, best first. A name that the user gave overrides ours."""
    present = set(map(plain, columns))
    layouts = dict.fromkeys((premise or p, hypothesis or h) for p, h in LAYOUTS)
    return [(p, h) for p, h in layouts if len({plain(p), plain(h)} & present) == 2]


def find_layout(
    columns: Sequence[str],
    origin: str,
    premise: str | None,
    hypothesis: str | None,
    label: str | None,
) -> Layout:
    premise, hypothesis, label = (
        None if name is None else _column(columns, str(name), origin)
        for name in (premise, hypothesis, label)
    )
    if premise is not None and premise == hypothesis:
        raise InputError(f"{origin}: {premise!r} cannot be both the premise and the hypothesis.")
    found = [(premise, hypothesis)] if premise and hypothesis else None
    found = found or matching(columns, premise, hypothesis)
    if not found:
        raise InputError(
            f"{origin}: found no premise and hypothesis among the columns {_listed(columns)}. "
            "Name them with --premise-column and --hypothesis-column "
            "(premise and hypothesis in Python and params.yaml)."
        )
    premise, hypothesis = (_column(columns, name, origin) for name in found[0])
    notes = []
    if len(found) > 1:
        notes.append(
            f"Several layouts fit: the premise was read from {premise!r} and the hypothesis from "
            f"{hypothesis!r}. --premise-column and --hypothesis-column choose others."
        )
    if label is None:
        free = {plain(name) for name in columns if name not in (premise, hypothesis)}
        known = [name for name in LABEL_COLUMNS if plain(name) in free]
        label = _column(columns, known[0], origin) if known else None
    return Layout(premise, hypothesis, label, tuple(notes))


def _column(columns: Sequence[str], name: str, origin: str) -> str:
    """The column with exactly this name, or else with this name in another case or spacing."""
    if name in columns:
        return name
    alike = [column for column in columns if plain(column) == plain(name)]
    if not alike:
        raise InputError(f"{origin} has no column {name!r}. {suggest(name, columns)}")
    if len(alike) > 1:
        raise InputError(
            f"{origin}: the columns {_listed(alike)} could each be {name!r}. Rename one of them."
        )
    return alike[0]


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:30]) + (", …" if len(shown) > 30 else "")
