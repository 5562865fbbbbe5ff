"""Build Stress* and WOB Stress: from the test set, and from the dev set to tune on."""

import pandas as pd

from nlibias.data.sampling import at_most
from nlibias.data.stress import PHRASES, stress_set
from nlibias.runtime import paths
from nlibias.study.settings import load_settings
from nlibias.study.stage_files import splits_have_three_labels


def main() -> None:
    sample = load_settings().stress
    paths.STRESS.mkdir(parents=True, exist_ok=True)
    for source, suffix in (("test", ""), ("dev", "_mismatched")):
        rows = at_most(pd.read_parquet(paths.split(source)), sample.rows, sample.seed)
        for bias in PHRASES:
            path = paths.BUILT_TEST_SETS[f"{bias}_stress{suffix}"]
            is_left_out = bias == "cwb" and not splits_have_three_labels()
            stress_set(rows, bias).head(0 if is_left_out else None).to_parquet(path, index=False)
