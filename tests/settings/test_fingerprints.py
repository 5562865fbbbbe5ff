"""A fingerprint changes with the code that could move a number, and with no other edit."""

import ast
import hashlib
import shutil
import subprocess
import sys

import edits
import grimp
import pytest

from nlibias.runtime.errors import InputError
from nlibias.study.bookkeeping.fingerprints import SOURCE, fingerprint
from nlibias.study.profiles.params_text import profile_text

COSTLY = [
    "stages.train",
    "stages.weak",
    "stages.forgettables",
    "stages.predict",
]
COSTLY += ["stages.pretrained", "objectives.cross_entropy", "objectives.swap_shared"]


@pytest.fixture
def changed(tmp_path):
    """Which of some modules' fingerprints an edit changes, in a copy of the source."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SOURCE, tmp_path, ignore=ignore, dirs_exist_ok=True)

    def of(root):
        return fingerprint(root if root.startswith("stages.") else f"nlibias.{root}", tmp_path)

    def after(edit, roots=COSTLY):
        before = {root: of(root) for root in roots}
        edits.apply(tmp_path / "nlibias", *edit)
        return {root for root in roots if of(root) != before[root]}

    return after


@pytest.mark.parametrize("name", edits.HARMLESS)
def test_a_harmless_edit_changes_none(changed, name):
    assert changed(edits.HARMLESS[name]) == set()


TRAINING = {"stages.train", "stages.weak", "stages.forgettables"}


@pytest.mark.parametrize(
    ("edit", "roots"),
    [
        (edits.ARITHMETIC, TRAINING),
        (("training/loop.py", "1e-30", "1e-3"), TRAINING),  # a constant
        (("core/plan.py", "PositiveFloat | None = 1.0", "PositiveFloat | None = 2.0"), TRAINING),
        (
            (
                "training/loop.py",
                "_CHECK_STEPS =",
                "torch.set_flush_denormal(True)\n_CHECK_STEPS =",
            ),
            TRAINING,
        ),
        (("training/loop.py", "import torch\n", "import numpy as torch\n"), TRAINING),
        (("core/answers.py", "argmax", "argmin"), {"stages.predict"}),
        (("objectives/poe.py", "logits + weak", "logits - weak"), {"objectives.swap_shared"}),
        (("objectives/swap_shared.py", "Share = 0.3", "Share = 0.4"), {"objectives.swap_shared"}),
        (
            ("models/fast/bert.py", "pad_token_id + 1", "pad_token_id"),
            {*TRAINING, "stages.predict"},
        ),
    ],
)
def test_an_edit_that_could_move_a_number_changes_those_that_run_it(changed, edit, roots):
    assert changed(edit) == roots


@pytest.mark.parametrize(
    "use",
    [
        "from nlibias import overlap as f\nf()",
        "import nlibias\nnlibias.overlap()",
        "from ..core import words\nwords.overlap()",
        "from nlibias.core.words import *\noverlap()",
        "class Mine:\n    def loss(self):\n        from nlibias.core.words import overlap",
    ],
)
def test_every_way_to_import_is_followed(changed, tmp_path, use):
    (tmp_path / "nlibias/objectives/mine.py").write_text(use)
    edit = ("core/words.py", "float(shared[0] / total[0])", "float(shared[0])")
    assert changed(edit, ["objectives.mine", "objectives.poe"]) == {"objectives.mine"}


@pytest.mark.parametrize(
    ("edit", "root"),
    [
        (("study/report/published.csv", "84.2", "84.3"), "stages.report"),
        (("render/page.html", "Show ", "Open "), "stages.report"),
        (("data/challenge/reverse/idiom.txt", "\n", " \n"), "stages.challenge"),
    ],
)
def test_the_files_that_code_names_count(changed, edit, root):
    assert changed(edit, ["stages.report", "stages.challenge", *COSTLY]) == {root}


# All that a stage may take from code that no fingerprint covers. A name belongs here only if
# nothing can be computed from it.
FOR_PEOPLE = {
    "nlibias.runtime.errors": {
        *("InputError", "RemediableError", "RunError"),
        *("printable", "quantity", "source_line", "suggest"),
    },
    "nlibias.runtime.git": {"commit"},
    "nlibias.runtime.gpus": {"visible_gpus"},
    "nlibias.runtime.progress": {"progress", "say", "without_progress"},
}


def test_training_covers_the_modules_that_an_import_graph_finds():
    graph, root = grimp.build_graph("nlibias", "stages", cache_dir=None), "stages.train"
    imported = {root, "nlibias", *graph.find_upstream_modules(root)}
    assert set(fingerprint(root)) == imported - set(FOR_PEOPLE)


def test_stages_take_only_messages_from_the_modules_that_no_fingerprint_covers():
    graph = grimp.build_graph("nlibias", "stages", cache_dir=None)
    stages = graph.find_children("stages")
    covered = {module for stage in stages for module in fingerprint(stage, whole=True)}
    for module in covered & graph.modules:
        for left_out in graph.find_modules_directly_imported_by(module) - covered:
            imports = graph.get_import_details(importer=module, imported=left_out)
            lines = {detail["line_number"] for detail in imports}
            path = SOURCE.joinpath(*module.split("."))
            path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
            names = {
                alias.name
                for node in ast.walk(ast.parse(path.read_bytes()))
                if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno in lines
                for alias in node.names
            }
            assert names <= FOR_PEOPLE.get(left_out, set()), f"{module} imports {left_out}"


@pytest.mark.parametrize(
    ("edit", "roots"),
    [
        (('    "reverse": REVERSE,\n', ""), {"stages.plan", "stages.bal"}),
        (
            ('TRAINING_ROWS = BAL / "train', 'TRAINING_ROWS = SPLITS / "train'),
            {"stages.bal", "stages.weak", "stages.forgettables"},
        ),
    ],
)
def test_the_paths_that_a_stage_reads_count(changed, edit, roots):
    watched = ["stages.plan", "stages.bal", *COSTLY]
    assert changed(("runtime/paths.py", *edit), watched) == roots


def test_the_stage_covers_defaults_and_a_users_code_that_nothing_names(tmp_path):
    source = tmp_path / "pipeline"
    shutil.copytree(SOURCE, source, ignore=shutil.ignore_patterns("__pycache__"))
    (source / "nlibias/shortcuts/lists").mkdir()
    for name, text in {
        "my_rules.py": "def weight():\n    return 1\n",
        "nlibias/objectives/mine.py": (
            "from my_rules import weight\nfrom nlibias.training.objective import Objective\n"
            "class Mine(Objective):\n    w = weight\n"
        ),
        "nlibias/shortcuts/_mine.py": "def vague(pairs):\n    return HERE / 'lists/vague.txt'\n",
        "nlibias/shortcuts/lists/vague.txt": "someone",
    }.items():
        (source / name).write_text(text)

    params = profile_text("quick").replace("{objective: poe}", "{objective: mine}")
    (tmp_path / "params.yaml").write_text(params)

    def written():
        subprocess.run([sys.executable, "pipeline", "plan"], cwd=tmp_path, check=True)
        plans = tmp_path / "data/plans"
        return {p.relative_to(plans).as_posix(): p.read_text() for p in plans.rglob("*.json")}

    before = written()
    edits.apply(source, "my_rules.py", "1", "2")
    edits.apply(source, "nlibias/shortcuts/lists/vague.txt", "someone", "somebody")
    stale = {name for name, text in written().items() if text != before[name]}
    assert stale == {"train/bert/poe.json", "subsets.json", "evaluate.json"}

    # A plan leaves out what equals a default, so the hash of its code has to cover a new default.
    edits.apply(source, "nlibias/core/plan.py", '"none"] = "linear"', '"none"] = "none"')
    stale = {name for name, text in written().items() if text != before[name]}
    assert "train/bert/baseline.json" in stale and "predict/bert.json" not in stale


def test_a_fingerprint_is_the_same_in_every_version_of_python(tmp_path):
    (tmp_path / "nlibias").mkdir()
    (tmp_path / "nlibias/one.py").write_text("def main(x: int):\n    return f'{x:>{x}}'\n")
    name = "FormattedValue(value=Name(id='x',ctx=Load()),conversion=-1"
    tree = (
        "FunctionDef(name='main',args=arguments(args=[arg(arg='x')]),"
        f"body=[Return(value=f[{name},format_spec=f['>',{name})])])])"
    )
    expected = hashlib.sha256(repr([tree]).encode()).hexdigest()[:16]
    assert fingerprint("nlibias.one", tmp_path) == {"nlibias.one": expected}


def test_a_syntax_error_is_named(changed):
    with pytest.raises(InputError, match=r"loop\.py, line 1: "):
        changed(("training/loop.py", '"""The one', 'def (\n"""The one'))


@pytest.mark.parametrize(
    "use", ["f(**dict(self.options))", "f(**vars(self.options))", "f(self.options)"]
)
def test_an_option_that_is_passed_on_without_its_name_counts(changed, tmp_path, use):
    (tmp_path / "nlibias/objectives/mine.py").write_text(
        "class Mine(Objective):\n    class Options(Section):\n        strength: float = 0.1\n"
        f"    def loss(self):\n        return {use}\n"
    )
    assert changed(("objectives/mine.py", "0.1", "0.2"), ["objectives.mine"]) == {"objectives.mine"}
