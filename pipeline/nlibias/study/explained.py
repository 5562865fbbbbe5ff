"""Which model LIME explains, beside its baseline, and on which test sets."""

from nlibias.core.plan import BASELINE
from nlibias.runtime import paths
from nlibias.runtime.files import sha256
from nlibias.study.settings import Settings
from nlibias.study.test_sets import filled


def explained(settings: Settings) -> dict[str, tuple[paths.Run, paths.Run]]:
    """By test set: the baseline, and the first model of `runs.hex`."""
    with_hex = [run for family, run in settings.families() if family == "hex"]
    return {
        name: (run._replace(method=BASELINE), run)
        for run in with_hex[:1]
        for name in ("cwb_bal", "cwb_stress")
        if name in filled(settings.built_test_sets)
        and settings.sample_size(run.backbone, name) != 0
    }


def explained_hashes(settings: Settings) -> dict[str, list[str]]:
    """Of their predictions, which change with the models and the pairs."""
    found = explained(settings).items()
    return {name: [sha256(run.predictions(name)) for run in runs] for name, runs in found}
