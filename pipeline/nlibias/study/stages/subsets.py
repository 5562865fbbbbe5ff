"""Write the rows that each method trains on."""

from functools import cache

import pandas as pd

from nlibias.data.row_kind import HELPER_COLUMNS, Pools
from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json
from nlibias.study.datasets import read_pools
from nlibias.study.settings import load_settings


def main() -> None:
    settings = load_settings()
    names = (*HELPER_COLUMNS, *read_json(paths.USED_HELPERS))
    said = {name: pd.read_parquet(paths.helper(name))[name] for name in names}

    @cache
    def pools_with(weak: str) -> Pools:
        return read_pools(settings, **said | {"weak": said[weak]})

    paths.SUBSETS.mkdir(parents=True, exist_ok=True)
    counts = {}
    for name, inputs in read_json(paths.PLANNED_INPUTS).items():
        pools = pools_with(settings.method(name).helper or "weak")
        chosen = pools.kinds[name].choose(pools, name)
        # Without its column, a change to a helper model cannot rerun this method.
        unread = [column for column in said if column not in inputs]
        rows = chosen.rows.drop(columns=unread, errors="ignore")
        rows.to_parquet(paths.subset(name), index=False)
        counts[name] = {"rows": len(rows), **chosen.counts}
    write_json(paths.SUBSET_COUNTS, counts)
