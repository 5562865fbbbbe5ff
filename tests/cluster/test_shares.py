import json

import manual
import networkx as nx
import pytest
from ruamel.yaml import YAML

from nlibias.study.cluster.estimate import wall_seconds
from nlibias.study.cluster.workers import shares


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def two_gpus(tmp_path):
    driver = tmp_path / "nvidia-smi"
    driver.write_text("#!/bin/sh\necho 0; echo 1\n")
    driver.chmod(0o755)


@pytest.mark.parametrize(
    ("workers", "cores", "threads"),
    [(None, 1, "1"), (None, 2, "11"), (None, 32, "8888"), (3, 8, "222"), (3, 2, "111")],
)
def test_workers_share_the_cores(workers, cores, threads):
    assert shares(workers, cores) == [{"OMP_NUM_THREADS": count} for count in threads]


def test_the_users_thread_count_is_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert shares(2, 4) == [{"OMP_NUM_THREADS": "5"}] * 2


@pytest.mark.parametrize(
    ("visible", "workers", "devices"),
    [
        (None, None, ["0", "1"]),
        (None, 3, ["0", "1", "0"]),
        ("5,GPU-a-b,7", None, ["5", "GPU-a-b", "7"]),
        ("3,-1,4", None, ["3"]),
        ("-1", 1, [None]),
        ("", 1, [None]),
    ],
)
def test_each_worker_gets_one_visible_gpu(two_gpus, monkeypatch, visible, workers, devices):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [share.get("CUDA_VISIBLE_DEVICES") for share in shares(workers, 8)] == devices


H100, BASE = "81000, Default, Disabled", {"hidden_size": 768, "num_hidden_layers": 12}


@pytest.mark.parametrize(
    ("changes", "each"),
    [
        ({}, 4),
        ({"told": [H100, "40000, Default, [N/A]"]}, 2),
        ({"told": [H100, "24000, Default, [N/A]"]}, 1),
        ({"told": [H100, "81000, Exclusive_Process, Disabled"]}, 1),
        ({"told": ["81000, Default, Enabled"] * 2}, 1),
        ({"told": ["[N/A], Default, [N/A]"] * 2}, 1),
        ({"told": []}, 1),
        ({"cores": 12}, 3),
        ({"host_gigabytes": 32}, 2),
        ({"config": BASE | {"hidden_size": 1024}}, 1),
        ({"config": BASE | {"num_hidden_layers": 24}}, 1),
        ({"config": {}}, 1),
        ({"config": None}, 1),
        ({"batch_size": 512}, 1),
        ({"is_study": False}, 1),
    ],
    ids=str,
)
def test_small_runs_share_a_large_gpu(monkeypatch, tmp_path, changes, each):
    case = {"told": [H100] * 2, "cores": 64, "host_gigabytes": 512, "config": BASE}
    case |= {"batch_size": 32, "is_study": True, **changes}
    driver = tmp_path / "nvidia-smi"
    driver.write_text("\n".join(["#!/bin/sh", *(f"echo '{line}'" for line in case["told"])]))
    driver.chmod(0o755)
    (tmp_path / "model").mkdir()
    if case["config"] is not None:
        (tmp_path / "model/config.json").write_text(json.dumps(case["config"]))
    yaml = YAML(typ="safe")
    params = yaml.load(manual.ROOT / "params.yaml")
    for backbone in params["transformers"].values():
        backbone["model"] = "model"
    params["methods"]["poe"]["batch_size"] = case["batch_size"]
    yaml.dump(params, tmp_path / "params.yaml")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    monkeypatch.setattr(
        "nlibias.study.cluster.workers.MEMORY_LIMIT", case["host_gigabytes"] * 10**9
    )
    found = shares(None, case["cores"], is_study=case["is_study"])
    assert [share["CUDA_VISIBLE_DEVICES"] for share in found] == ["2", "5"] * each
    assert len(shares(3, case["cores"], is_study=True)) == 3


def test_the_hours_are_the_workers_share_or_the_longest_chain():
    graph = nx.DiGraph([("baseline", "tuned"), ("tuned", "predict"), ("other", "predict")])
    seconds = {"baseline": 10, "tuned": 5, "other": 8, "predict": 1}
    graph = nx.DiGraph({stage: graph[stage] for stage in nx.topological_sort(graph)})
    assert [wall_seconds(graph, seconds, workers) for workers in (1, 2)] == [24, 16]
