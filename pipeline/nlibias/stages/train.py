"""Train one backbone by one method with one seed."""

from pathlib import Path

from nlibias.data.sampling import draw_quotas
from nlibias.runtime import paths
from nlibias.study.fitting import fitted
from nlibias.training.loop import Training


def _summary(training: Training) -> str:
    encoded, best, origin = training.batches.encoded, training.best, training.model.origin
    if origin and not origin["steps"]:
        return "the fine-tuned model as it came"
    text = f"{training.done:,} steps on {len(encoded):,} rows, {encoded.truncated:,} shortened"
    if origin:
        text += f"; it keeps its fine-tuned head ({', '.join(training.model.labels)})"
    if best:
        text += f"; kept step {best['step']:,} ({best['score']:.1%} on mismatched dev)"
    return text


def main(backbone: str, method: str, seed: str, start: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    plan, rows = paths.plan(backbone, method), paths.subset(method)
    with fitted("train", str(run), plan, Path(start), rows, run.seed, draw_quotas) as training:
        training.model.cpu().save(run.under(paths.MODELS))
    print(f"{run}: {_summary(training)}")
