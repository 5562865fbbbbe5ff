"""Write each model's plan, and refuse objectives and options that could not be trained."""

from pathlib import Path

from nlibias.common import paths
from nlibias.common.files import sha256, write_text
from nlibias.common.params import load_settings
from nlibias.common.recipes import Method, Plan
from nlibias.common.settings import TUNED_FAMILIES
from nlibias.training.plans import make_plan


def main() -> None:
    settings, dev_hash = load_settings(), sha256(paths.pairs(paths.MISMATCHED))
    plans: dict[Path, Plan] = {}
    for name, helper, objective in (
        ("forgettables", settings.forgettables, "forgetting"),
        ("weak", settings.weak, "cross_entropy"),
    ):
        method = Method(objective=objective, **helper.changes())
        plan = make_plan(name, method, settings.backbones[helper.backbone], False, dev_hash)
        plans[paths.PLANS / f"{name}.json"] = plan
    runs = {run[:2]: family for family, run in settings.families()}
    for (backbone_name, name), family in runs.items():
        method, backbone = settings.method(name), settings.backbones[backbone_name]
        plan = make_plan(name, method, backbone, family in TUNED_FAMILIES, dev_hash)
        plans[paths.plan(backbone_name, name)] = plan

    for path, plan in plans.items():
        write_text(path, plan.model_dump_json(indent=2) + "\n")
