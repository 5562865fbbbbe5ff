"""Which runs of a study have no answers that its settings would give, and why."""

import hashlib
from functools import cache
from pathlib import Path

from nlibias.core.answers import provenance_of
from nlibias.core.plan import BASELINE
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import sha256
from nlibias.runtime.records import read_record
from nlibias.study.bookkeeping.plans import run_plan
from nlibias.study.data.stage_files import DataFacts, RunInputs, filled, read_plan
from nlibias.study.params.backbones import TUNED_FAMILIES
from nlibias.study.params.settings import Settings, read_yaml
from nlibias.study.params.validation import as_written

UNTRAINED, OUTDATED, UNPREDICTED = "not trained", "out of date", "not predicted"
_LOCK = Path("dvc.lock")


def _training_gap(settings: Settings, family: str, run: paths.Run, data: DataFacts) -> str | None:
    file = run.under(paths.RECORDS) / paths.RUN
    if not file.exists():  # a model of release 0.1 has no record, and is taken on trust
        return None if any(run.under(paths.MODELS).glob("*.safetensors")) else UNTRAINED
    try:
        plan = run_plan(settings, family, run)
    except InputError:
        return OUTDATED
    record = read_record(file, "run", "plan")
    if not RunInputs.of(run, plan).hashes().items() <= record["inputs"].items():
        return OUTDATED
    now = as_written(data.added_to(plan))
    if record["plan"] == now:
        return None
    # After an upgrade the objective's code differs, and dvc.lock says that the model still holds.
    hashes = record["plan"].get("hashes", {}) | {"objective": plan.hashes["objective"]}
    written = paths.plan("train", *run[:2])
    if record["plan"] | {"hashes": hashes} != now or not written.exists():
        return OUTDATED
    digest = hashlib.md5(written.read_bytes(), usedforsecurity=False).hexdigest()
    is_current = read_plan("train", *run[:2]) == as_written(plan)
    locked = _locked_inputs(sha256(_LOCK)) if _LOCK.exists() else {}
    return None if is_current and digest in locked.get(f"{family}@{run}", ()) else OUTDATED


@cache  # dvc.lock is slow to parse. The argument is its hash, and serves only as the cache's key.
def _locked_inputs(_hash: str) -> dict[str, set[str]]:
    """Return the hashes of each stage's inputs, as dvc.lock records them."""
    stages = read_yaml(_LOCK)["stages"]
    return {name: {d.get("md5") for d in stage.get("deps", ())} for name, stage in stages.items()}


def find_gaps(settings: Settings) -> dict[paths.Run, str]:
    """Return why each such run is a gap. It takes no lock, so the pipeline may be running."""
    tables = settings.test_sets
    if not all(path.exists() for path in (paths.SPLIT_LABELS, *tables.values())):
        return dict.fromkeys(settings.scored_runs(), UNPREDICTED)
    data, hashes = DataFacts.read(), {name: sha256(path) for name, path in filled(tables).items()}
    families = {run: family for family, run in settings.families()}

    def has_answers(run: paths.Run, model: paths.Run) -> bool:
        saved = model.under(paths.MODELS)
        weights = {"revision": weights_hash(saved)} if saved.is_dir() else {}
        for name, pairs_hash in hashes.items():
            said = provenance_of(run.predictions(name))
            sample = settings.sample_size(run.backbone, name)
            wanted = weights | {"pairs_hash": pairs_hash, "sample": sample}
            is_other = any(said.get(key, value) != value for key, value in wanted.items())
            if is_other or not run.predictions(name).exists():
                return False
        return True

    @cache
    def training_gap(run: paths.Run) -> str | None:
        gap = _training_gap(settings, families[run], run, data)
        baseline = run._replace(method=BASELINE)
        is_after = families[run] in TUNED_FAMILIES and training_gap(baseline)
        return gap or (OUTDATED if is_after else None)

    gaps = {}
    for run in settings.scored_runs():
        model = run._replace(method=settings.trained_as(run.method))
        if gap := training_gap(model) or (None if has_answers(run, model) else UNPREDICTED):
            gaps[run] = gap
    return gaps
