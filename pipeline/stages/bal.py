"""Step 3. Extract the balanced Bal sets (Zhou and Bansal §5.1 and Appendix B).

`cwb_bal` and `wob_bal` choose their rows from data/splits. The two sets go to data/bal, with the
training rows that remain without them.
"""

import pandas as pd

from nlibias.data.bal import cwb_bal, cwb_bal_at_most, wob_bal
from nlibias.data.cues import PAPERS
from nlibias.data.matching import without
from nlibias.data.sampling import at_most
from nlibias.runtime import paths
from nlibias.scoring.estimates import MIN_ROWS
from nlibias.study.data.stage_files import (
    read_cues,
    read_plan,
    splits_have_three_labels,
    write_table,
)


def main() -> None:
    plan = read_plan("bal")
    per_side, seed, not_jaccard = plan["per_side"], plan["seed"], plan["not_jaccard"]
    train, test = (pd.read_parquet(paths.split(part)) for part in ("train", "test"))
    cue_words = read_cues().words
    if splits_have_three_labels() and cue_words == PAPERS.words:
        cwb = cwb_bal(test, train, per_side, seed, not_jaccard)
    else:
        cwb = cwb_bal_at_most(test, per_side, MIN_ROWS, seed, not_jaccard, cue_words)
    wob = wob_bal(test, per_side)
    remaining = without(train, cwb, wob)
    write_table(paths.BUILT_TEST_SETS["cwb_bal"], cwb)
    write_table(paths.BUILT_TEST_SETS["wob_bal"], wob)
    write_table(paths.TRAINING_ROWS, at_most(remaining, plan["sample"], plan["sample_seed"]))
    borrowed, taken_out = cwb["borrowed"].sum(), len(train) - len(remaining)
    print(f"Borrowed {borrowed:,} pairs; {taken_out:,} left training")
