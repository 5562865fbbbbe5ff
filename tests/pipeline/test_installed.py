"""The package as users get it: from a wheel or a git URL, outside any checkout."""

import json
import os

import manual
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_audits_and_makes_a_repository(repository, tmp_path, way):
    source = f"git+{repository.root.as_uri()}"
    if way == "wheel":
        repository.run("python -m build --wheel --no-isolation")
        (source,) = repository.root.glob("dist/*.whl")
    site, checkout = tmp_path / "site", repository.root
    repository.run(
        f"python -m pip install --no-deps --no-build-isolation --no-index -t {site} {source}"
    )
    repository.environment["PYTHONPATH"] = os.fspath(site)
    repository.root = tmp_path
    assert str(site) in repository.run("python -c 'import nlibias; print(nlibias.__file__)'")

    (tmp_path / "always.py").write_text("def yes(pairs):\n    return [0.9] * len(pairs)\n")
    repository.run(f"{site}/bin/nlibias audit always:yes --data reverse --out out")
    audit = json.loads((tmp_path / "out/audit.json").read_text())
    assert audit["datasets"]["reverse"]["accuracy"] == 0.5

    repository.run(f"{site}/bin/nlibias init new")
    repository.root = tmp_path / "new"
    # Otherwise `nlibias profile` takes the params.yaml of a fresh clone for an edited one.
    assert (tmp_path / "new/params.yaml").read_text() == (manual.ROOT / "params.yaml").read_text()
    made = set(repository.run("git ls-files").split())
    assert made == set(repository.run(f"git -C {checkout} ls-files").split()) - {
        "dvc.lock",
        "reports/metrics.json",
        *(f"reports/metrics/bert/{method}.json" for method in ("baseline", "forgettables")),
    }
    assert "pairs@mnli_train" in repository.repro("pairs@mnli_train")
