"""Step 3. Write the reverse challenge set and the matched twins to data/challenge.

They are in neither paper. `reverse_set` and `twins_set` make them, with rule-generated labels.
"""

from nlibias.core.words import measure
from nlibias.data.challenge.reverse import reverse_set
from nlibias.data.challenge.twins import twins_set
from nlibias.data.sampling import at_most
from nlibias.runtime import paths
from nlibias.study.data.stage_files import read_plan, write_table


def main() -> None:
    plan = read_plan("challenge")
    reverse = at_most(reverse_set(), plan["rows"], plan["seed"])
    # The twins stay whole: a sample would part them.
    for path, rows in ((paths.REVERSE, reverse), (paths.TWINS, twins_set())):
        write_table(path, rows.assign(**measure(rows["premise"], rows["hypothesis"])))
