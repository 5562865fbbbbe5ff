"""What a release makes public, as flat mappings from a name to what is promised of it."""

import inspect
import json
import re
import shutil
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import get_args, get_origin

import manual
import pandas as pd
import pyarrow.parquet as pq
import typer
from pydantic import BaseModel

import nlibias
from nlibias.claims.splitting import Skipped
from nlibias.cli.main import app
from nlibias.core.methods import catalogue, resolved
from nlibias.data.row_kind import find_row_kind
from nlibias.runtime.plugins import module_names
from nlibias.study.params.settings import Settings
from nlibias.systems.model import CheckedSentence
from nlibias.training.objective import find_objective

SAMPLES = Path(__file__).parent / "formats" / "1"
REQUIRED = "required"


def commands():
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        found[name] = "command"
        arguments = [each for each in command.params if not each.opts[0].startswith("-")]
        for each in command.params:
            key = f"argument {arguments.index(each)}" if each in arguments else each.opts[0]
            found[f"{name} {key}"] = REQUIRED if each.required else str(each.default)
            if each.multiple or each.nargs < 0:
                found[f"{name} {key} repeats"] = "yes"
    return found


def _parameters(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if not each.name.startswith("_") and each.name != "self":
            where = "" if each.kind == each.KEYWORD_ONLY else f" at {place}"
            default = REQUIRED if each.default is each.empty else repr(each.default)
            yield f"{name} {each.name}{where}", default


def python():
    found = {}
    for name in nlibias.__all__:
        value = getattr(nlibias, name)
        found[name] = "class" if inspect.isclass(value) else "function"
        if name == "InputError":
            found[f"{name} base"] = value.__base__.__name__
            continue
        found |= _parameters(name, value)
        for member, code in vars(value).items() if inspect.isclass(value) else ():
            is_code = inspect.isfunction(code) or isinstance(code, property)
            if is_code and (not member.startswith("_") or member == "__call__"):
                found[f"{name}.{member}"] = type(code).__name__
                found |= _parameters(f"{name}.{member}", code) if callable(code) else ()
    for part in (CheckedSentence, Skipped):  # of a Verdict
        found |= {f"{part.__name__}.{field.name}": "field" for field in fields(part)}
    guide = (manual.ROOT / "docs/extending.md").read_text("utf-8")
    for module, names in re.findall(r"^from (nlibias\S+) import (.*)", guide, re.M):
        for name in names.split(", "):
            found[f"{module}.{name}"] = "import" if hasattr(import_module(module), name) else None
    return found


def _fields(annotation, key):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            default = None if field.is_required() else field.get_default(call_default_factory=True)
            is_plain = isinstance(default, str | int | float | None)
            yield f"{key} {name}", REQUIRED if field.is_required() else is_plain and repr(default)
            if name != "rows" or key != "params.yaml.methods.*":
                yield from _fields(field.annotation, f"{key}.{name}")
    for argument in get_args(annotation):
        yield from _fields(argument, key + ".*" * (get_origin(annotation) is dict))


def row_kinds():
    return {name: find_row_kind(name) for name in module_names("nlibias.rows")}


def settings():
    found = dict(_fields(Settings, "params.yaml"))
    for name, kind in row_kinds().items():
        found |= {f"rows.{name}": "row kind", **dict(_fields(kind, f"rows.{name}"))}
        del found[f"rows.{name} kind"]
    for name in module_names("nlibias.objectives"):
        options = dict(_fields(find_objective(name).Options, f"objectives.{name}"))
        found |= {f"objectives.{name}": "objective", **options}
    for name in catalogue():  # which give a stored params.yaml its meaning
        method = resolved(catalogue(), name).model_dump_json(exclude_defaults=True)
        found[f"catalogue.{name}"] = json.dumps(json.loads(method), sort_keys=True)
    source = Path(nlibias.__file__).parent
    text = "".join(path.read_text("utf-8") for path in source.rglob("*.py"))
    variables = dict.fromkeys(re.findall(r'"(NLIBIAS_[A-Z_]+)"', text), "variable")
    return {key: value or "a section" for key, value in (found | variables).items()}


def keys_of(value, key):
    """The path to each value of some JSON, with the kind of that value. Bins are all alike."""
    if isinstance(value, dict):
        for name, part in value.items():
            is_bin = re.fullmatch(r"none|full|\d+-\d+|over \d+", name)
            yield from keys_of(part, f"{key}.{'*' if is_bin else name}")
    elif isinstance(value, list):
        for part in value:
            yield from keys_of(part, f"{key}[]")
    elif value is not None:
        yield key, {bool: "boolean", str: "text"}.get(type(value), "number")


def _contents(path, name):
    if path.suffix == ".json":
        return dict(keys_of(json.loads(path.read_text("utf-8")), name))
    read = {".parquet": pd.read_parquet, ".csv": pd.read_csv}.get(path.suffix)
    return {name: "file"} | {f"{name} {c}": "column" for c in (read(path) if read else ())}


def command_outputs():
    """It writes to the current folder."""
    shutil.copytree(SAMPLES / "classifier", model := "tiny")
    pairs = pd.read_csv(shutil.copy(SAMPLES / "pairs.csv", "pairs.csv"))
    pairs[["premise", "hypothesis"]].to_csv("logs.csv", index=False)
    pairs.assign(premise=pairs["premise"] + " Indeed.").to_csv("dev.csv", index=False)
    Path("texts.csv").write_text("text,label\nA dog and a cat,dog\nA cat,cat\n")
    inputs = set(Path().rglob("*"))
    stored = "--data pairs.csv --prediction-column score"
    gates = "--min-worst-cell 0 --min-balanced-accuracy 0 --baseline stored/audit.json --max-drop 1"
    for line in (
        "audit --data pairs.csv --out data",
        f"audit {stored} --out stored",
        "calibrate --data dev.csv --prediction-column score --budget 0.01 --out calibration.json",
        f"audit {stored} --calibration calibration.json {gates} --out gated",
        f"audit {model} --data pairs.csv --out model",
        "export",
        "export --data twins",
        f"audit {model} {model} --data logs.csv --limit 5 --out logs --summary logs.md",
        f"audit {model} --data twins --out twins",
        f"audit {stored} --no-worse-than stored --out no_worse",
        f"audit {model} --data texts.csv --classes cat,dog --out classes",
    ):
        assert not app(line.split(), standalone_mode=False), line
    files = sorted(set(Path().rglob("*.*")) - inputs)
    return {key: kind for path in files for key, kind in _contents(path, path.as_posix()).items()}


def study_outputs(root):
    """Of the finished study of `pipeline/conftest.py`."""
    found, run = {}, "bert/baseline/1"
    for pattern in (
        *("data/pairs/hans.*", "data/bal/*", f"models/{run}/*", f"data/predictions/{run}/*"),
        *(f"reports/runs/{run}/*", "reports/*.*", "reports/tables/*", "reports/figures/*"),
    ):
        for path in sorted(root.glob(pattern)):
            name = path.relative_to(root).as_posix()
            is_theirs = name.startswith("models/") and path.name != "nlibias.json"
            found |= {name: "file"} if is_theirs else _contents(path, name)
    scores = pd.read_csv(root / "reports/scores.csv")["score"]
    return found | {f"score {name}": "score" for name in scores}


def published_outputs(folder):
    """Of that study's folder, once its report is drawn."""
    [run] = folder.glob("runs/bert/forgettables-1-*.parquet")
    [record] = [text for key, text in pq.read_schema(run).metadata.items() if b"nlibias" in key]
    found = _contents(run, "run") | dict(keys_of(json.loads(record), "run"))
    for name in ("study.json", "test_sets/hans.parquet", "report.html", "scores.csv", "claims.csv"):
        found |= _contents(folder / name, name)
    return found
