import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from dvc.repo import Repo

PIPELINE = Path(__file__).parents[2] / "pipeline"


class Toy:
    """A DVC repository with a small pipeline. Each command notes its stage's name when it runs."""

    def __init__(self, root):
        self.root = root
        self.processes = []
        root.mkdir()
        subprocess.run(["git", "init", "-q", root], check=True)
        Repo.init(str(root)).close()
        self.write(".dvc/config", "[cache]\ntype = reflink,hardlink,copy\n")
        self.write(".gitignore", "/out/\n")
        self.write("source", "one\n")

    def write(self, name, text):
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def has(self, name):
        return (self.root / name).exists()

    def define(self, **stages):
        for stage in stages.values():
            body = stage.get("do", stage)
            note = 'echo "$DVC_STAGE" >> "$DVC_ROOT/ran"; mkdir -p out'
            body["cmd"] = f"{note}\n{body['cmd']}"
        self.write("dvc.yaml", json.dumps({"stages": stages}))

    def ran(self):
        """The stages whose commands have run since the last call."""
        names = self.read("ran").split() if self.has("ran") else []
        self.write("ran", "")
        return names

    def status(self):
        with Repo(str(self.root)) as repo:
            return repo.status()

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "nlibias", "run", *arguments],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(PIPELINE)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.processes.append(process)
        return process


@pytest.fixture
def make_toy(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_NO_ANALYTICS", "1")
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    monkeypatch.delenv("DVC_ROOT", raising=False)
    toys = []

    def make(name):
        toys.append(Toy(tmp_path / name))
        monkeypatch.chdir(toys[-1].root)
        return toys[-1]

    yield make
    for process in (process for toy in toys for process in toy.processes):
        process.kill()
        process.communicate(timeout=120)


@pytest.fixture
def toy(make_toy):
    return make_toy("toy")
