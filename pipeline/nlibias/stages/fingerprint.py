"""Write the fingerprint of each stage's code. Stages depend on these, and not on the source."""

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.runtime.plugins import module_names
from nlibias.study.fingerprints import fingerprint


def main() -> None:
    for stage in module_names("nlibias.stages"):
        write_json(paths.code(stage), fingerprint(f"nlibias.stages.{stage}"))
    for kind in ("objectives", "rows"):  # no stage imports these: they are found by name
        names = module_names(f"nlibias.{kind}")
        write_json(paths.code(kind), {n: fingerprint(f"nlibias.{kind}.{n}") for n in names})
