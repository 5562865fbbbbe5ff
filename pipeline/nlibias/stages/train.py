"""Train one backbone by one method with one seed."""

from pathlib import Path

from nlibias.common import paths
from nlibias.training.fit import fit


def main(backbone: str, method: str, seed: str, start: str) -> None:
    run = paths.Run(backbone, method, int(seed))
    plan, rows = paths.plan(backbone, method), paths.subset(method)
    training, checkpoints = fit(str(run), plan, Path(start), rows, run.seed)
    training.model.cpu().save(run.under(paths.MODELS))
    checkpoints.clear()

    encoded, best = training.batches.encoded, training.best
    kept = f"; kept step {best['step']:,} ({best['score']:.1%} on mismatched dev)" if best else ""
    print(
        f"{run}: {training.done:,} steps on {len(encoded):,} rows, "
        f"{encoded.truncated:,} of them shortened{kept}"
    )
