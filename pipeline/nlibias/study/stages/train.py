"""Train one backbone by one method with one seed."""

import pandas as pd

from nlibias.core.plan import Plan
from nlibias.data.sampling import draw_quotas
from nlibias.runtime import paths
from nlibias.study.fitting import fitted
from nlibias.study.stage_files import RunInputs


def main(backbone: str, method: str, seed: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    plan = Plan.model_validate_json(paths.plan(backbone, method).read_bytes())
    inputs, record = RunInputs.of(run, plan), run.under(paths.RECORDS)
    rows = draw_quotas(pd.read_parquet(inputs.rows), run.seed)
    with fitted("train", str(run), plan, inputs, rows, run.seed, record) as training:
        training.model.cpu().save(run.under(paths.MODELS))
