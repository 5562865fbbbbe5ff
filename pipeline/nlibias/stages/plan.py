"""Write each model's plan, and refuse objectives and options that could not be trained."""

from pathlib import Path

from nlibias.core.plan import Plan
from nlibias.runtime import paths
from nlibias.runtime.files import sha256, write_text
from nlibias.study.params import load_settings
from nlibias.study.plans import helper_plan, make_plan
from nlibias.study.settings import TUNED_FAMILIES


def main() -> None:
    settings, dev_hash = load_settings(), sha256(paths.pairs(paths.MISMATCHED))
    plans: dict[Path, Plan] = {}
    for name, helper in (("forgettables", settings.forgettables), ("weak", settings.weak)):
        plan = helper_plan(name, helper, settings.backbones[helper.backbone], dev_hash)
        plans[paths.helper_plan(name)] = plan
    runs = {run[:2]: family for family, run in settings.families()}
    for (backbone_name, name), family in runs.items():
        method, backbone = settings.method(name), settings.backbones[backbone_name]
        plan = make_plan(name, method, backbone, family in TUNED_FAMILIES, dev_hash)
        plans[paths.plan(backbone_name, name)] = plan

    for path, plan in plans.items():
        write_text(path, plan.model_dump_json(indent=2, exclude_defaults=True) + "\n")
