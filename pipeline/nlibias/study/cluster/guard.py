"""The parent process of a stage's commands, which ends them if its worker goes away.

A worker starts this file as a script, in a session of its own, and holds its standard input open.
When that closes, even by SIGKILL, the guard stops every process of the session. While any may be
alive it keeps a lease: a plain file, because shared file systems often have no working locks.
It prints the commands' exit code, or nothing if they were stopped.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

GRACE_SECONDS = 30  # From SIGTERM to SIGKILL: time to save a checkpoint.
LEASE_SECONDS = 90  # A lease from another machine lapses this long after its last renewal.
RENEW_SECONDS = 5
POLL_SECONDS = 0.05
PR_SET_PDEATHSIG = 1


def is_held(lease: Path) -> bool:
    """Return whether a process of the stage may still be alive."""
    try:
        # Opening the file, unlike stat, makes an NFS client ask the server.
        with lease.open(encoding="utf-8") as file:
            host, _, session = file.read().partition(" ")
            age = time.time() - os.fstat(file.fileno()).st_mtime
    except OSError:
        return False
    if host == socket.gethostname():
        return bool(_members(int(session)))
    return age < LEASE_SECONDS


def stop_session(session: int) -> None:
    """Send SIGTERM to a session's other processes, then SIGKILL to those that outstay it."""
    deadline = time.monotonic() + GRACE_SECONDS
    _send(_members(session), signal.SIGTERM)
    while members := _members(session):
        if time.monotonic() > deadline:
            _send(members, signal.SIGKILL)
        time.sleep(POLL_SECONDS)


def _members(session: int) -> list[int]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                members.append(pid)
    return [pid for pid in members if pid != os.getpid()]


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def _end_with_parent() -> None:
    """Have Linux send SIGTERM to a command whose guard and worker are killed together."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def _renew(lease: Path) -> None:
    while True:
        time.sleep(RENEW_SECONDS)
        with suppress(OSError):
            os.utime(lease)


def _run(commands: list[list[str]]) -> int | None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())

    def watch_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch_worker, daemon=True).start()
    for command in commands:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=sys.stderr, preexec_fn=_end_with_parent
        )
        while process.poll() is None and not stop.is_set():
            time.sleep(POLL_SECONDS)
        if stop.is_set():
            return None
        if process.returncode:
            return process.returncode
    return 0


def main(lease: Path, commands: list[list[str]]) -> None:
    lease.write_text(f"{socket.gethostname()} {os.getpid()}", encoding="utf-8")
    threading.Thread(target=_renew, args=[lease], daemon=True).start()
    try:
        code = _run(commands)
    except OSError as error:
        print(error, file=sys.stderr)
        code = 127  # As a shell reports a command that it cannot start.
    finally:
        stop_session(os.getpid())
        lease.unlink(missing_ok=True)
    if code is not None:
        print(code)


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
