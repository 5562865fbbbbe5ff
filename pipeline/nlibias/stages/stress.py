"""Build Stress* and WOB Stress: from matched dev to test on, from mismatched dev to tune on."""

import pandas as pd

from nlibias.core.phrases import PHRASES
from nlibias.data.sampling import at_most
from nlibias.data.stress import stress_set
from nlibias.runtime import paths
from nlibias.study.params import load_settings


def main() -> None:
    sample = load_settings().stress
    paths.STRESS.mkdir(parents=True, exist_ok=True)
    for source, suffix in ((paths.MATCHED, ""), (paths.MISMATCHED, "_mismatched")):
        rows = at_most(pd.read_parquet(paths.pairs(source)), sample.rows, sample.seed)
        for bias in PHRASES:
            path = paths.BUILT_TEST_SETS[f"{bias}_stress{suffix}"]
            stress_set(rows, bias).to_parquet(path, index=False)
