"""Draw the six sets of the corpus from the grammar, to a quota for each label and overlap bin."""

from collections.abc import Mapping
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd

from nlibias.core.labels import THREE_WAY
from nlibias.core.words import BINS, bin_index, pair_key, words
from nlibias.data.corpus import hans
from nlibias.data.corpus.grammar import Scene, Writer, draw_scene
from nlibias.runtime.errors import InputError, suggest

# The smallest template of `hans` has 59,280 pairs, and gives a twelfth of that set.
MAX_ROWS = 500_000


class Recipe(NamedTuple):
    """How strong the biases are. Each tuple runs entailment, neutral, contradiction."""

    bin_weights: tuple[tuple[int, ...], ...]
    negated_share: tuple[float, ...]
    second_clause_share: float


_BIASED = Recipe(
    bin_weights=((3, 3, 6, 10, 15, 13, 50), (9, 9, 22, 25, 21, 10, 4), (9, 9, 22, 25, 21, 11, 3)),
    negated_share=(0.04, 0.08, 0.6),
    second_clause_share=0.35,
)
_WEAKLY_BIASED = Recipe(
    bin_weights=((7, 7, 16, 21, 22, 13, 14),) + ((8, 8, 19, 23, 22, 12, 8),) * 2,
    negated_share=(0.3, 0.25, 0.35),
    second_clause_share=0.6,
)
_RECIPES = {
    "mnli_train": _BIASED,
    "mnli_matched": _BIASED,
    "mnli_mismatched": _BIASED._replace(second_clause_share=0.5),
    "snli": _BIASED._replace(negated_share=(0.02, 0.04, 0.3), second_clause_share=0.25),
    "wanli": _WEAKLY_BIASED,
}
# Each set avoids the pairs of those before it, so the training set depends on no other.
NAMES = (*_RECIPES, "hans")

# The chance of rewording that most often lands a hypothesis in each bin.
_REWORDING = (1.0, 0.95, 0.8, 0.5, 0.25, 0.1, 0.0)
_TRIES = 12


def generate_corpus(sizes: Mapping[str, int], seed: int) -> dict[str, pd.DataFrame]:
    """Return a table of the given size for each name. No pair occurs twice in the corpus."""
    for name, size in sizes.items():
        if name not in NAMES:
            raise InputError(f"The generated corpus has no set {name!r}. {suggest(name, NAMES)}")
        if not 1 <= size <= MAX_ROWS:
            raise InputError(
                f"The grammar cannot give {size:,} distinct pairs for {name}. "
                f"Ask for 1 to {MAX_ROWS:,} rows."
            )
    seen: set[str] = set()
    tables = {}
    for name in filter(sizes.__contains__, NAMES):
        rng = Random(f"{name} {seed}")
        if name == "hans":
            tables[name] = _hans_set(rng, sizes[name], seen)
        else:
            tables[name] = _three_way_set(rng, sizes[name], seen, _RECIPES[name])
    return {name: tables[name] for name in sizes}


def _hans_set(rng: Random, size: int, seen: set[str]) -> pd.DataFrame:
    rows: list[dict[str, str]] = []
    while len(rows) < size:
        row = hans.draw_row(rng, len(rows))
        if _claim(seen, row["premise"], row["hypothesis"]):
            rows.append(row)
    return pd.DataFrame(rows)


def _three_way_set(rng: Random, size: int, seen: set[str], recipe: Recipe) -> pd.DataFrame:
    wanted = [
        _quotas(len(range(position, size, len(THREE_WAY))), weights)
        for position, weights in enumerate(recipe.bin_weights)
    ]
    groups = []
    while any(map(any, wanted)):
        scene = draw_scene(rng, recipe.second_clause_share)
        group = []
        for label, quotas, negated in zip(THREE_WAY, wanted, recipe.negated_share, strict=True):
            if hypothesis := _fill(rng, scene, label, negated, quotas, seen):
                group.append((scene.text, hypothesis, label))
        rng.shuffle(group)
        groups.append(group)
    # Rare cells fill last, so the order of drawing is not a fair order of rows.
    rng.shuffle(groups)
    rows = [row for group in groups for row in group]
    return pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])


def _quotas(rows: int, weights: tuple[int, ...]) -> list[int]:
    """Share the rows among the bins: one each while they last, and the rest by the weights."""
    first = min(rows, len(weights))
    edges = np.cumsum((0, *weights)) * (rows - first) // sum(weights)
    return [int(share) + (index < first) for index, share in enumerate(np.diff(edges))]


def _fill(
    rng: Random, scene: Scene, label: str, negated: float, quotas: list[int], seen: set[str]
) -> str | None:
    """Return a new hypothesis in a bin that still wants rows, counted off its quota; or None."""
    if not any(quotas):
        return None
    premise = set(words(scene.text))
    target = rng.choices(range(len(BINS)), quotas)[0]
    writer = Writer(rng, scene, _REWORDING[target])
    for attempt in range(_TRIES):
        hypothesis = writer.hypothesis(label, rng.random() < negated)
        found = words(hypothesis)
        landed = _bin(sum(map(premise.__contains__, found)), len(found))
        # Hold out for the target at first; some scenes cannot reach it.
        suits = landed == target or (attempt >= _TRIES // 2 and quotas[landed])
        if suits and _claim(seen, scene.text, hypothesis):
            quotas[landed] -= 1
            return hypothesis
    return None


@cache
def _bin(shared: int, total: int) -> int:
    return int(bin_index(np.array([shared]), np.array([total]))[0])


def _claim(seen: set[str], premise: str, hypothesis: str) -> bool:
    """Record the pair, and say whether it is new."""
    before = len(seen)
    seen.add(pair_key(premise, hypothesis))
    return len(seen) > before
