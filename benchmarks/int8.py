"""What int8 would cost in labels, on real pairs. nlibias offers it only if it keeps 99% of them.

Each layer but the last gets PyTorch's dynamic quantisation, with a scale for each output and each
token. The last line is JSON; `kept_in_worst_cell` is the least share of float32's labels that any
large cell keeps.
"""

import json
import os
import time
import warnings

import harness
import torch
from predict import MODELS

from nlibias.core.labels import ENTAILMENT
from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs, predict_logits

LARGE = 100  # rows


class Int8(torch.nn.Module):
    """PyTorch has one scale for a whole batch, so each token is first brought to the same size."""

    def __init__(self, linear):
        super().__init__()
        self.bias, linear.bias = linear.bias, None
        scheme = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        with warnings.catch_warnings(action="ignore"):
            self.product = torch.ao.quantization.quantize_dynamic(
                torch.nn.Sequential(linear), scheme
            )

    def forward(self, states):
        size = states.abs().amax(dim=-1, keepdim=True)
        result = self.product(states / size).mul_(size)
        return result if self.bias is None else result.add_(self.bias)


def labels_and_seconds(model, rows):
    started = time.perf_counter()
    labels = predict_logits(model, encode_pairs(model, rows)).argmax(axis=1)
    return labels, time.perf_counter() - started


def compare(folder, rows):
    model = open_model(folder)
    before, usual = labels_and_seconds(model, rows)
    for layer in model.fast.layers[:-1]:
        for name, module in list(layer.named_modules()):
            if isinstance(module, torch.nn.Linear):
                layer.set_submodule(name, Int8(module))
    after, quantised = labels_and_seconds(model, rows)
    cells = rows.assign(kept=before == after).groupby(["bin", rows["label"] == ENTAILMENT])["kept"]
    return {
        "kept": round(float((before == after).mean()), 4),
        "kept_in_worst_cell": round(float(cells.mean()[cells.size() >= LARGE].min()), 4),
        "speed_ratio": round(usual / quantised, 2),
    }


def main():
    parser = harness.model_parser(__doc__)
    parser.add_argument("--rows", type=int, default=2000)
    arguments = parser.parse_args()
    os.environ["NLIBIAS_DEVICE"], os.environ["NLIBIAS_PRECISION"] = "cpu", "float32"
    with harness.subjects(arguments, MODELS[:2]) as (data, folders):
        rows = harness.sample(data, arguments.rows)
        results = {name: compare(folder, rows) for name, folder in folders.items()}
    print(json.dumps({"hardware": harness.hardware(), "models": results}))


if __name__ == "__main__":
    main()
