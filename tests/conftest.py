import os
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
