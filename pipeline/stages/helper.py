"""Step 4. Train one of `helpers`, if a method in `runs` reads it. Neither paper's methods do.

Its log-probabilities on the training rows go to data/helpers/NAME.parquet.
"""

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.data.stage_files import read_plan


def main(name: str, backbone: str) -> None:
    if read_plan("helper", name) is None:
        for path in (paths.helper(name), paths.helper_record(name) / paths.RUN):
            write_json(path, None)  # DVC warns of an empty output
        print(f"No method in `runs` reads the helper {name}, so it is not trained.")
        return

    from nlibias.study.models.helpers import write_helper_answers  # slow, so only if needed

    write_helper_answers(("helper", name), backbone)
