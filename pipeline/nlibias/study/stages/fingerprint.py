"""Write the fingerprint of each stage's code. Stages depend on these, and not on the source."""

from nlibias.runtime import paths
from nlibias.runtime.files import key_of, write_json
from nlibias.runtime.plugins import module_names
from nlibias.study.fingerprints import SOURCE, fingerprint


def _each_of(package: str) -> dict[str, dict[str, str]]:
    return {name: fingerprint(f"{package}.{name}") for name in module_names(package)}


def main() -> None:
    for stage in module_names("nlibias.study.stages"):
        write_json(paths.code(stage), fingerprint(f"nlibias.study.stages.{stage}"))
    # No stage imports these: they are found by name.
    write_json(paths.code("objectives"), _each_of("nlibias.objectives"))
    # A user's functions are there too, which no code names.
    files = sorted((SOURCE / "nlibias" / "shortcuts").glob("*.py"))
    write_json(paths.code("shortcuts"), {"files": key_of(*files), **_each_of("nlibias.shortcuts")})
    edits = {f"edits.{name}": found for name, found in _each_of("nlibias.data.edits").items()}
    write_json(paths.code("rows"), _each_of("nlibias.rows") | edits)
