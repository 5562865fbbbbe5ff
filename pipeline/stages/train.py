"""Step 6. Train one backbone by one method with one seed, into models/BACKBONE/METHOD/SEED.

`fitted` runs the one training loop on the method's rows in data/subsets. Its `objective` names the
module of nlibias/objectives that gives the loss: poe.py (Rajaee et al. §2.2), adversary.py (Zhou
and Bansal §4.2), hex.py and hex_released.py (§4.3), or cross_entropy.py.
"""

import pandas as pd

from nlibias.core.plan import Plan
from nlibias.data.sampling import draw_quotas
from nlibias.runtime import paths
from nlibias.study.data.stage_files import RunInputs, read_model_plan
from nlibias.study.models.fitting import fitted


def main(backbone: str, method: str, seed: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    plan = read_model_plan(Plan, "train", backbone, method)
    inputs, record = RunInputs.of(run, plan), run.under(paths.RECORDS)
    rows = draw_quotas(pd.read_parquet(inputs.rows), run.seed)
    plan_file = paths.plan("train", backbone, method)
    with fitted(plan_file, str(run), plan, inputs, rows, run.seed, record) as training:
        training.model.cpu().save(run.under(paths.MODELS))
