import networkx as nx
import pytest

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


def test_the_hours_are_the_workers_share_or_the_longest_chain():
    graph = nx.DiGraph([("baseline", "tuned"), ("tuned", "predict"), ("other", "predict")])
    seconds = {"baseline": 10, "tuned": 5, "other": 8, "predict": 1}
    graph = nx.DiGraph({stage: graph[stage] for stage in nx.topological_sort(graph)})
    assert [wall_seconds(graph, seconds, workers) for workers in (1, 2)] == [24, 16]
