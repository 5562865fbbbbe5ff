"""Write the rows that each method trains on."""

import pandas as pd

from nlibias.core.plan import Plan
from nlibias.data.row_kind import HELPER_COLUMNS
from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.params import load_settings
from nlibias.study.subsets import read_pools


def main() -> None:
    settings = load_settings()
    pools = read_pools(
        settings,
        weak=pd.read_parquet(paths.WEAK)["weak"],
        forgettable=pd.read_parquet(paths.FORGETTABLES)["forgettable"],
    )
    paths.SUBSETS.mkdir(parents=True, exist_ok=True)
    counts = {}
    for name, run in {run.method: run for _, run in settings.families()}.items():
        chosen = pools.kinds[name].choose(pools, name)
        plan = Plan.model_validate_json(paths.plan(run.backbone, name).read_bytes())
        # Without its column, a change to a helper model cannot rerun this method.
        unread = [column for column in HELPER_COLUMNS if column not in plan.inputs]
        rows = chosen.rows.drop(columns=unread, errors="ignore")
        rows.to_parquet(paths.subset(name), index=False)
        counts[name] = {"rows": len(rows), **chosen.counts}
    write_json(paths.SUBSET_COUNTS, counts)
