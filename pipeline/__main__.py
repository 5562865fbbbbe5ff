"""`python pipeline STAGE [ARGUMENT …]`: what dvc.yaml calls.

Run this way, Python imports the `nlibias` beside this file and not an installed one, so a copy
made by `dvc exp run --temp` runs its own code.
"""

import atexit
import gc
import importlib
import sys

from nlibias.runtime import warm_start
from nlibias.runtime.errors import InputError, exit_on_error, suggest
from nlibias.runtime.plugins import module_names
from nlibias.runtime.process import tune_process

# The stages that import torch or transformers, and what takes them seconds to import.
HEAVY = {"plan", "pretrained", "forgettables", "weak", "helper", "train", "predict", "explain"}
LIBRARIES = (
    "pandas",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pydantic.main",
    "torch._dynamo",
    "transformers.modeling_layers",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
)

# Full garbage collections, while torch and transformers load and again at exit, would take a
# fifth of a short stage. Young objects are still collected as usual.
gc.set_threshold(*gc.get_threshold()[:2], 1000)
atexit.register(gc.freeze)
tune_process()


def run(words: list[str]) -> None:
    with exit_on_error():
        stage, *arguments = words or [""]
        if stage not in (names := module_names("stages")):
            raise InputError(f"Usage: python pipeline STAGE [ARGUMENT …]. {suggest(stage, names)}")
        importlib.import_module(f"stages.{stage}").main(*arguments)


with exit_on_error():
    warm_start.hand_over(run, sys.argv[1:], LIBRARIES if HEAVY & {*sys.argv[1:2]} else ())
run(sys.argv[1:])
