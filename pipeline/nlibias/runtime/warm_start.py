"""Import the slow libraries once for a whole `dvc repro`, where each stage would import them anew.

The first stage that needs them leaves a process behind, which holds them until DVC ends. Each stage
then runs in a fork of that process, on its own input and output. The code that decides numbers is
imported in the fork, so a stage shares nothing with the one before.
"""

import gc
import hashlib
import importlib
import json
import multiprocessing
import os
import signal
import socket
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from nlibias.runtime.errors import RunError

if TYPE_CHECKING:
    from psutil import Process

SWITCH = "NLIBIAS_WARM_START"
_STAGE = "DVC_STAGE"  # which DVC sets for a stage's command
_STOPS = (signal.SIGINT, signal.SIGTERM)
_STREAMS = (0, 1, 2)
# A fork cannot use a GPU if an import has asked its driver anything.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")

Stage = Callable[[list[str]], None]


def hand_over(stage: Stage, arguments: list[str], libraries: Sequence[str]) -> None:
    """Have `stage(arguments)` called in a fork, and end as that does; or return, if none can be.

    With no `libraries` to import it only uses a process that is there already.
    """
    has_gpu = any(Path(driver).exists() for driver in _GPU_DRIVERS)
    is_wanted = _STAGE in os.environ and os.environ.get(SWITCH) != "0"
    if not is_wanted or sys.platform != "linux" or has_gpu or not (dvc := _dvc()):
        return
    address = _address(dvc)
    if libraries:
        _start(address, dvc, stage, libraries)
    with _socket() as line:
        if line.connect_ex(address) == 0 and _is_ours(line):
            _wait_for_fork(line, arguments)


def _wait_for_fork(line: socket.socket, arguments: list[str]) -> NoReturn:
    socket.send_fds(line, [json.dumps(arguments).encode()], _STREAMS)
    for number in _STOPS:
        signal.signal(number, lambda number, _: line.send(bytes([number])))
    try:
        code = int(line.recv(16))
    except (ValueError, OSError):
        raise RunError(
            f"The process that starts the stages was stopped. Run again, or set {SWITCH}=0."
        ) from None
    if code < 0:  # killed, so that DVC names the signal
        with suppress(OSError):  # SIGKILL has no handler
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    sys.exit(code)


def _dvc() -> "Process | None":
    import psutil  # which comes with DVC, and a bare node may lack

    with suppress(psutil.Error):
        return next((p for p in psutil.Process().parents() if _STAGE not in p.environ()), None)
    return None


def _socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def _is_ours(line: socket.socket) -> bool:
    """Any user can reach an address that has no file."""
    _, user, _ = struct.unpack("iII", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return user == os.getuid()


def _address(dvc: "Process") -> str:
    """Return an address for this DVC run. It covers what libraries read only at import."""
    variables = sorted(item for item in os.environ.items() if item[0] != _STAGE)
    key = dvc.pid, dvc.create_time(), sys.executable, Path.cwd(), variables
    return f"\0nlibias-{hashlib.sha256(ascii(key).encode()).hexdigest()}"


def _start(address: str, dvc: "Process", stage: Stage, libraries: Sequence[str]) -> None:
    with _socket() as listener, suppress(OSError):  # an earlier stage's process may hold it
        listener.bind(address)
        listener.listen()
        if not os.fork():
            try:
                _serve(listener, dvc, stage, libraries)
            finally:
                os._exit(0)


def _serve(listener: socket.socket, dvc: "Process", stage: Stage, libraries: Sequence[str]) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in _STREAMS:  # or whoever reads DVC's output would wait for this process too
        os.dup2(nowhere, stream)
    for number in _STOPS:  # which are for the stage
        signal.signal(number, signal.SIG_IGN)
    for library in libraries:
        with suppress(Exception):  # a stage that needs it will say what is wrong
            importlib.import_module(library)
    gc.freeze()
    while dvc.is_running() and dvc.status() != "zombie":
        if wait([listener], timeout=0.2):
            with listener.accept()[0] as line, suppress(OSError, ValueError):
                if _is_ours(line):
                    _answer(listener, line, stage)


def _answer(listener: socket.socket, line: socket.socket, stage: Stage) -> None:
    message, streams, _, _ = socket.recv_fds(line, 2**16, len(_STREAMS))
    arguments = json.loads(message)

    def forked() -> None:
        listener.close()
        for theirs, ours in zip(streams, _STREAMS, strict=True):
            os.dup2(theirs, ours)
        sys.stdin = os.fdopen(0, closefd=False)  # which multiprocessing closes, and pdb needs
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, _interrupt)
        threading.Thread(target=_follow, args=[line], daemon=True).start()
        with suppress(KeyboardInterrupt):
            return stage(arguments)
        sys.exit(128 + signal.SIGINT)

    fork = multiprocessing.get_context("fork").Process(target=forked)
    fork.start()
    for stream in streams:
        os.close(stream)
    fork.join()
    line.send(str(fork.exitcode).encode())


def _interrupt(_number: int, _frame: object) -> None:
    """Ctrl-C comes twice: from the terminal, and passed on by the stage's command."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _follow(line: socket.socket) -> None:
    """Take the signals of the stage's command, and do not outlive it or the parent."""
    parent = multiprocessing.parent_process()
    assert parent
    with suppress(OSError):
        while wait([line, parent.sentinel]) == [line] and (number := line.recv(1)):
            os.kill(os.getpid(), number[0])
    os.kill(os.getpid(), signal.SIGKILL)
