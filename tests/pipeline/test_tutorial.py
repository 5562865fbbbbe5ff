"""The researcher's tutorial, from its first command to its last, on the smallest study."""

import re
import sys
from pathlib import Path

import manual
import pytest
from costly import trained

pytestmark = pytest.mark.slow

PAGE = "docs/extending.md"


def test_a_loss_goes_from_its_module_to_a_table(repository):
    def follow(step):
        [commands] = manual.blocks(PAGE, step)
        make = f"make --old-file=install BIN={Path(sys.executable).parent}"
        commands = commands.replace("make", make).replace(". .venv/bin/activate", "")
        return repository.run("set -e\n" + commands)

    with repository.params() as values:
        values["generated"]["rows"] |= {"mnli_matched": 800, "mnli_mismatched": 800}
    follow("Run the pipeline")

    path = re.search(r"Write `(.*?)`", manual.section(PAGE, "Write the loss"))[1]
    (repository.root / path).write_text(*manual.blocks(PAGE, "Write the loss", "python"))
    repository.configure(*manual.blocks(PAGE, "Write the loss", "yaml"))
    with repository.params() as values:
        values["runs"]["tune"]["methods"].append("against_overlap")

    for step in ("Compare it with the baseline", "Run a control"):
        output, [shown] = follow(step), manual.blocks(PAGE, step, "text")
        stages = set(re.findall(r"^Running stage '(.+)':", output, re.M))
        assert trained(stages) == {"tune@bert-against_overlap-1"}
        assert re.search(r"^bert .*", shown, re.M)[0] in output
        assert set(re.findall(r"toy_\w+", shown)) <= set(output.split())

    repository.configure(*manual.blocks(PAGE, "Make a table", "yaml"))
    output, [shown] = follow("Make a table"), manual.blocks(PAGE, "Make a table", "text")
    assert shown.splitlines()[0] in output and "| + ours |" in output
    assert set(re.findall(r"^Running stage '(.+)':", output, re.M)) <= {"plan", "report"}
