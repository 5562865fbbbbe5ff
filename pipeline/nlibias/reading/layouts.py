"""Which columns hold the premise, the hypothesis and the label."""

import re
import shlex
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import product

from nlibias.core.labels import BINARY, label_named, label_of_column
from nlibias.core.words import normalise
from nlibias.runtime.errors import InputError, suggest

RECORD_PREMISE = "source_info"  # of RAGTruth: a text, or an object whose fields are all evidence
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
    ("retrieval_context", "actual_output"),
    ("contexts", "answer"),
    ("context", "claim"),
    ("context", "response"),
    ("context", "query"),
    ("document", "summary"),
    ("text", "hypothesis"),
    ("text", "text_pair"),
    ("text1", "text2"),
    ("text_a", "text_b"),
    *product(
        (RECORD_PREMISE, "doc", "document", "context", "knowledge", "source"),
        ("summary", "response"),
    ),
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
    "label_text",
    "label_name",
)
# Beside one of these, `context` is as likely to be a chat's history as the premise.
_EVIDENCE = ("evidence", "evidences", "knowledge", "grounding", "document", "doc", "passage")
QUERY = "query"  # a claim in some data sets, and the user's question in most logs
# Unlike `claim` or `hypothesis`, these may hold the claim, or the whole answer that it is from.
_ANSWERS = ("answer", "response", "actualoutput", "generatedtext", "summary")
_REPLIES = ("output", "completion", "generation", "reply")
_VERDICTS = {"right": BINARY[0], "correct": BINARY[0], "wrong": BINARY[1], "incorrect": BINARY[1]}


@dataclass(frozen=True)
class Layout:
    premise: str
    hypothesis: str
    label: str | None
    notes: tuple[str, ...]
    pairs_in_a_row: int = 1  # of the source


def plain(name: str) -> str:
    """Return a column's name without case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", normalise(name))


def matching(
    columns: Sequence[str], premise: str | None, hypothesis: str | None
) -> list[tuple[str, str]]:
    """Return the layouts that the columns hold, best first.

    A name that the user gave overrides ours.
    """
    present = set(map(plain, columns))
    layouts = dict.fromkeys((premise or p, hypothesis or h) for p, h in LAYOUTS)
    return [(p, h) for p, h in layouts if len({plain(p), plain(h)} & present) == 2]


def find_layout(
    columns: Sequence[str],
    origin: str,
    premise: str | None,
    hypothesis: str | None,
    label: str | None,
    nested: Sequence[str] = (),
) -> Layout:
    """`nested` names the fields inside objects, which an error offers."""
    premise, hypothesis, label = (
        None if name is None else column_named(columns, str(name), origin, nested)
        for name in (premise, hypothesis, label)
    )
    if premise is not None and premise == hypothesis:
        raise InputError(f"{origin}: {premise!r} cannot be both the premise and the hypothesis.")
    is_guessed = premise is None
    found = [(premise, hypothesis)] if premise and hypothesis else None
    found = found or matching(columns, premise, hypothesis)
    if not found:
        raise InputError(
            f"{origin}: found no premise and hypothesis among the columns "
            f"{_listed([*columns, *nested])}. Name them with --premise-column and "
            "--hypothesis-column (premise and hypothesis in Python and params.yaml)."
            + _likely_flags([*columns, *nested], premise)
        )
    premise, hypothesis = (column_named(columns, name, origin) for name in found[0])
    if is_guessed and plain(premise) == "context" and (rival := first_of(_EVIDENCE, columns)):
        flags = (f"--premise-column {shlex.quote(name)}" for name in (rival, premise))
        raise InputError(
            f"{origin}: the premise may be in {rival!r} or in {premise!r}, which often holds a "
            f"chat's history. Add {' or '.join(flags)}."
        )
    notes = []
    if len(found) > 1:
        notes.append(
            f"Several layouts fit: the premise was read from {premise!r} and the hypothesis from "
            f"{hypothesis!r}. --premise-column and --hypothesis-column choose others."
        )
    if label is None:
        free = {plain(name) for name in columns if name not in (premise, hypothesis)}
        known = [name for name in LABEL_COLUMNS if plain(name) in free]
        label = column_named(columns, known[0], origin) if known else None
    return Layout(premise, hypothesis, label, tuple(notes))


def rival_claims(hypothesis: str, columns: Iterable[str]) -> list[str]:
    """Return the other columns that are, by their names, as likely to hold the claim."""
    others = [name for name in columns if name != hypothesis]
    claims = ("claim", "hypothesis", *_ANSWERS)
    if plain(hypothesis) == QUERY:
        return [name for name in others if plain(name).endswith((*claims, *_REPLIES))]
    return [name for name in others if plain(name) in claims and plain(hypothesis) in _ANSWERS]


def likely_labels(columns: Iterable[str]) -> list[str]:
    """Return columns that may hold the gold labels, to offer to the user."""
    usual = set(map(plain, LABEL_COLUMNS))
    return [
        name
        for name in columns
        if plain(name.rpartition(".")[2]) in usual or label_of_column(name) in BINARY
    ]


def _likely_flags(columns: Sequence[str], premise: str | None) -> str:
    """Suggest flags to paste, from the last part of each name, such as that of `doc.premise`."""
    objects = {name.partition(".")[0] for name in columns if "." in name}
    columns = [name for name in columns if name not in objects]
    endings = {re.split(r"[\W_]+", name.lower())[-1]: name for name in reversed(columns)}
    endings |= {plain(name.rpartition(".")[2]): name for name in columns if "." in name}
    endings |= {plain(name): name for name in columns if plain(name) not in endings}
    if found := matching(list(endings), None, None):
        texts = [endings[plain(name)] for name in found[0]]
    else:
        sides = ([*(p for p, _ in LAYOUTS), "query", "question"], [h for _, h in LAYOUTS][::-1])
        texts = [next((endings[n] for n in map(plain, side) if n in endings), "") for side in sides]
    if rivals := rival_claims(texts[1].rpartition(".")[2], endings):
        certain = [name for name in ("claim", "hypothesis") if name in rivals]
        if certain or plain(texts[1]).endswith(QUERY):
            texts[1] = endings[(certain or rivals)[0]]
    starts = {name: re.split(r"[\W_]+", name.lower()) for name in columns}
    answers = {
        name: label
        for name, (start, *rest) in starts.items()
        if rest and len(start) > 1 and (label := _VERDICTS.get(start) or label_named(start))
    }
    flags = {"premise": premise or texts[0], "hypothesis": texts[1]}
    if len(set(answers.values())) > 1:
        flags["hypothesis"] = ",".join(f"{name}={label}" for name, label in answers.items())
    elif labels := likely_labels(columns):
        flags["label"] = labels[0]
    if not all(flags.values()) or flags["premise"] == flags["hypothesis"]:
        return ""
    pasted = (f"--{role}-column {shlex.quote(name)}" for role, name in flags.items())
    return f" If these are the right ones, add: {' '.join(pasted)}"


def column_named(columns: Sequence[str], name: str, origin: str, nested: Sequence[str] = ()) -> str:
    """Return the column as `find_column` does, and refuse a name that no column has."""
    if (found := find_column(columns, name, origin)) is None:
        raise InputError(f"{origin} has no column {name!r}. {suggest(name, [*columns, *nested])}")
    return found


def find_column(columns: Sequence[str], name: str, origin: str) -> str | None:
    """Return the column with this name, or else the only one with it in another case or spacing."""
    if name in columns:
        return name
    alike = [column for column in columns if plain(column) == plain(name)]
    if len(alike) > 1:
        raise InputError(
            f"{origin}: the columns {_listed(alike)} could each be {name!r}. Rename one of them."
        )
    return next(iter(alike), None)


def _listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names]
    return ", ".join(shown[:30]) + (", …" if len(shown) > 30 else "")


def first_of(wanted: Iterable[str], columns: Iterable[str]) -> str | None:
    """Return the column that has the earliest of the wanted names, in any spelling."""
    found = {plain(column): column for column in reversed(list(columns))}
    return next((found[name] for name in wanted if name in found), None)


def free_name(name: str, taken: Container[str], beside: Container[str]) -> str:
    """Return a name for a source's column that is not `taken`, nor that of a column `beside` it."""
    free = name
    while free in taken or (free != name and free in beside):
        free = f"source_{free}"
    return free
