"""Train one of `helpers`, if a method in `runs` reads it, and store what it says of each row."""

from nlibias.runtime import paths
from nlibias.runtime.files import read_json, write_json


def main(name: str, backbone: str) -> None:
    plan = paths.named_helper_plan(name)
    if read_json(plan) is None:
        for path in (paths.helper(name), paths.helper_record(name) / paths.RUN):
            write_json(path, None)  # DVC warns of an empty output
        print(f"No method in `runs` reads the helper {name}, so it is not trained.")
        return

    from nlibias.study.fitting import write_helper_answers  # slow, so only if there is work

    write_helper_answers("helper", name, plan, backbone, paths.helper(name))
