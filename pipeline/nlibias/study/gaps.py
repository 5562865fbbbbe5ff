"""Which runs of a study have no answers that its settings would give, and why."""

from functools import cache

from nlibias.core.answers import provenance_of
from nlibias.core.plan import BASELINE
from nlibias.models.revisions import weights_hash
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import sha256
from nlibias.runtime.records import read_record
from nlibias.study.backbones import TUNED_FAMILIES
from nlibias.study.plans import DataFacts, run_plan
from nlibias.study.settings import Settings
from nlibias.study.stage_files import RunInputs, filled

UNTRAINED, OUTDATED, UNPREDICTED = "not trained", "out of date", "not predicted"


def _training_gap(settings: Settings, family: str, run: paths.Run, data: DataFacts) -> str | None:
    file = run.under(paths.RECORDS) / paths.RUN
    if not file.exists():  # a model of release 0.1 has no record, and is taken on trust
        return None if any(run.under(paths.MODELS).glob("*.safetensors")) else UNTRAINED
    try:
        plan = run_plan(settings, family, run, data)
    except InputError:
        return OUTDATED
    record = read_record(file, "run", "plan")
    is_same = record["plan"] == plan.model_dump(mode="json", exclude_defaults=True)
    return (
        None
        if is_same and RunInputs.of(run, plan).hashes().items() <= record["inputs"].items()
        else OUTDATED
    )


def find_gaps(settings: Settings) -> dict[paths.Run, str]:
    """It takes no lock, so it can be asked while the pipeline runs."""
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
            if not run.predictions(name).exists() or any(
                said.get(k, v) != v for k, v in wanted.items()
            ):
                return False
        return True

    @cache
    def training_gap(run: paths.Run) -> str | None:
        gap, baseline = (
            _training_gap(settings, families[run], run, data),
            run._replace(method=BASELINE),
        )
        is_after = families[run] in TUNED_FAMILIES and training_gap(baseline)
        return gap or (OUTDATED if is_after else None)

    gaps = {}
    for run in settings.scored_runs():
        model = run._replace(method=settings.trained_as(run.method))
        if gap := training_gap(model) or (None if has_answers(run, model) else UNPREDICTED):
            gaps[run] = gap
    return gaps
