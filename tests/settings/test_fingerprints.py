"""A fingerprint changes with the code that could move a number, and with no other edit."""

import hashlib
import shutil

import edits
import grimp
import pytest

from nlibias.runtime.errors import InputError
from nlibias.study.fingerprints import SOURCE, fingerprint

COSTLY = [
    "study.stages.train",
    "study.stages.weak",
    "study.stages.forgettables",
    "study.stages.predict",
]
COSTLY += ["study.stages.pretrained", "objectives.cross_entropy", "objectives.swap_shared"]


@pytest.fixture
def changed(tmp_path):
    """Which of some modules' fingerprints an edit changes, in a copy of the source."""
    package = tmp_path / "nlibias"
    shutil.copytree(SOURCE / "nlibias", package, ignore=shutil.ignore_patterns("__pycache__"))

    def after(edit, roots=COSTLY):
        before = {root: fingerprint(f"nlibias.{root}", tmp_path) for root in roots}
        edits.apply(package, *edit)
        return {root for root in roots if fingerprint(f"nlibias.{root}", tmp_path) != before[root]}

    return after


@pytest.mark.parametrize("name", edits.HARMLESS)
def test_a_harmless_edit_changes_none(changed, name):
    assert changed(edits.HARMLESS[name]) == set()


TRAINING = {"study.stages.train", "study.stages.weak", "study.stages.forgettables"}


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
        (("core/answers.py", "argmax", "argmin"), {"study.stages.predict"}),
        (("objectives/poe.py", "logits + weak", "logits - weak"), {"objectives.swap_shared"}),
        (("objectives/swap_shared.py", "Share = 0.3", "Share = 0.4"), {"objectives.swap_shared"}),
        (
            ("models/fast/bert.py", "pad_token_id + 1", "pad_token_id"),
            {*TRAINING, "study.stages.predict"},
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
        (("study/report/published.csv", "84.2", "84.3"), "study.stages.report"),
        (("render/page.html", "Show ", "Open "), "study.stages.report"),
        (("data/challenge/reverse/idiom.txt", "\n", " \n"), "study.stages.challenge"),
    ],
)
def test_the_files_that_code_names_count(changed, edit, root):
    assert changed(edit, ["study.stages.report", "study.stages.challenge", *COSTLY]) == {root}


def test_training_covers_the_modules_that_an_import_graph_finds():
    graph, root = grimp.build_graph("nlibias", cache_dir=None), "nlibias.study.stages.train"
    found = {m for m in graph.find_upstream_modules(root) if not m.startswith("nlibias.runtime")}
    assert set(fingerprint(root)) == {root, *found}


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
