"""Step 5. Write the rows that each method trains on to data/subsets/METHOD.parquet.

A method's `rows.kind` names the module of nlibias/rows that chooses them. forgettables.py makes the
minority ablations (Rajaee et al. §4.1), shots.py the few-shot samples (§4.2), and origin.py and
synthetic.py the added data (Zhou and Bansal §3).
"""

from functools import cache

import pandas as pd

from nlibias.core.words import measure
from nlibias.data.matching import beyond
from nlibias.data.row_kind import SHORTCUT_BIN, Pools
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import write_json
from nlibias.study.data.datasets import read_pools
from nlibias.study.data.shortcuts import on_training_rows
from nlibias.study.data.stage_files import read_plan, write_table
from nlibias.study.params.settings import load_settings


def _measured(rows: pd.DataFrame, pools: Pools, method: str) -> pd.DataFrame:
    """Give new pairs their own overlap, since an edited one comes with that of its source."""
    kind = pools.kinds[method]
    if kind.has_new_pairs:
        return rows.assign(**measure(rows["premise"], rows["hypothesis"]))
    if undeclared := len(beyond(rows, pools.train)):
        raise InputError(
            f"pipeline/nlibias/rows/{kind.kind}.py gives {method} {undeclared:,} pairs that are "
            "not in the training set. Set `has_new_pairs = True` in its class."
        )
    return rows


def main(*names: str) -> None:
    """Write the rows of these methods, or else of all that are run."""
    settings, methods = load_settings(), read_plan("subsets")["methods"]

    @cache
    def pools_with(shortcut: str | None, helpers: tuple[tuple[str, str], ...]) -> Pools:
        said = {column: pd.read_parquet(paths.helper(name)).iloc[:, 0] for column, name in helpers}
        bins = {SHORTCUT_BIN: on_training_rows(settings, shortcut)} if shortcut else {}
        return read_pools(settings, said | bins)

    for name in names or methods:
        inputs, helpers, shortcut = (methods[name][k] for k in ("inputs", "helpers", "shortcut"))
        pools = pools_with(shortcut, tuple(helpers.items()))
        chosen = pools.kinds[name].choose(pools, name)
        if shortcut and SHORTCUT_BIN not in chosen.rows:
            raise InputError(
                f"{paths.PARAMS}: methods.{name}.shortcut: its rows are not training rows."
            )
        # Without its column, a change to a helper reruns this method only if other rows are chosen.
        unread = [column for column in helpers if column not in inputs]
        rows = _measured(chosen.rows, pools, name).drop(columns=unread, errors="ignore")
        write_table(paths.subset(name), rows)
        write_json(paths.subset(name).with_suffix(".json"), {"rows": len(rows), **chosen.counts})
