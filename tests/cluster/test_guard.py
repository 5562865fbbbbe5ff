import os
import subprocess
from types import SimpleNamespace

from nlibias.study.cluster import guard
from nlibias.study.cluster.job import Job, execute


def test_another_machines_lease_holds_until_it_lapses(tmp_path):
    lease = tmp_path / "lease"
    assert not guard.is_held(lease)
    lease.write_text("elsewhere 1")
    assert guard.is_held(lease)
    long_ago = lease.stat().st_mtime - 3600
    os.utime(lease, (long_ago, long_ago))
    assert not guard.is_held(lease)


def test_a_process_that_ignores_sigterm_is_killed(monkeypatch):
    monkeypatch.setattr(guard, "GRACE_SECONDS", 0.2)
    command = ["sh", "-c", "trap '' TERM; echo ready; sleep 100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        guard.stop_session(process.pid)
    assert process.returncode == -9


def test_a_worker_does_not_repeat_a_job_that_has_begun(tmp_path):
    job = Job([["touch", "ran"]], tmp_path, {}, tmp_path / "log", tmp_path / "lease")
    job.log.write_text("first try")
    assert execute(job) is None
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first try"]


def test_windows_is_told_what_to_use(cli, monkeypatch):
    monkeypatch.setattr("nlibias.cli.run.sys", SimpleNamespace(platform="win32"))
    code, said = cli("run")
    assert (code, "use `dvc repro` or WSL" in said) == (2, True)
