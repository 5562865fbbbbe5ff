import os
import shlex
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

# Test models are tiny and tests run side by side, so more threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("NLIBIAS_DEVICE", "cpu")


@pytest.fixture(scope="session")
def shared_data():
    """The real data sets, which development machines keep beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """A function from `bert`, `roberta`, `distilbert` or `vectors` to a folder to start from."""
    import tiny

    root = tmp_path_factory.mktemp("pretrained")

    def folder(family):
        path = root / family
        if not path.exists():
            tiny.save_vectors(path) if family == "vectors" else tiny.save_encoder(path, family)
        return path

    return folder


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run a command in the test's folder. Returns its exit code and all that it printed."""
    from nlibias.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NLIBIAS_DEBUG", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["nlibias", *shlex.split(line, comments=True)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run
