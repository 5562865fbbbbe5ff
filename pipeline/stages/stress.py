"""Step 3. Build Stress* and WOB Stress (Zhou and Bansal §5.1 and Appendix C), in data/stress.

`stress_set` adds the phrases to the test set, and to the dev set for tuning.
"""

import pandas as pd

from nlibias.data.sampling import at_most
from nlibias.data.stress import stress_set
from nlibias.runtime import paths
from nlibias.study.data.stage_files import read_cues, read_plan, write_table


def main() -> None:
    plan, phrases = read_plan("stress"), read_cues().phrases
    for source, suffix in (("test", ""), ("dev", "_mismatched")):
        rows = at_most(pd.read_parquet(paths.split(source)), plan["rows"], plan["seed"])
        for bias in phrases:
            path = paths.BUILT_TEST_SETS[f"{bias}_stress{suffix}"]
            write_table(path, stress_set(rows, bias, phrases))
