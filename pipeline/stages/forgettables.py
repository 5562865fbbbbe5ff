"""Step 4. Identify the forgettables with a Siamese bag of words (Rajaee et al. §2.2).

A `BagOfWords` of models/encoders.py trains on data/bal/train.parquet, while `Forgetting` notes the
rows that it forgets or never learns. Their flags go to data/forgettables.parquet.
"""

import pandas as pd

from nlibias.objectives.forgetting import Forgetting
from nlibias.runtime import paths
from nlibias.study.data.stage_files import write_table
from nlibias.study.models.helpers import fitted_helper


def main(backbone: str) -> None:
    with fitted_helper(("forgettables",), backbone, Forgetting) as (training, _):
        assert isinstance(training.objective, Forgetting)
        forgettable = training.objective.forgettable().cpu().numpy()
        write_table(paths.FORGETTABLES, pd.DataFrame({"forgettable": forgettable}))
    print(f"{forgettable.sum():,} of {len(forgettable):,} training rows are forgettable")
