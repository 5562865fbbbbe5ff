"""One plain line for each event of a run, as readable in a log file as in a terminal."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sized
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from nlibias.runtime.errors import show

TAIL_LINES = 15
TAIL_BYTES = 8192


class Progress:
    def __init__(self, stages: Sized) -> None:
        self._stages = stages  # A run may add to them.
        self._outcomes: Counter[str] = Counter()
        self._failures: list[str] = []
        self._notes: set[str] = set()
        self._read: Counter[Path] = Counter()  # bytes of each log

    def event(self, what: str, stage: str, detail: str = "") -> None:
        total = len(self._stages)
        count = f"{self._outcomes.total():{len(str(total))}}/{total}"
        suffix = f" ({detail})" if detail else ""
        show(f"{time.strftime('%H:%M:%S')} [{count}] {what:8} {stage}{suffix}")

    def settle(self, outcome: str, stage: str, detail: str = "") -> None:
        self._outcomes[outcome] += 1
        if outcome != "up to date":
            self.event(outcome, stage, detail)

    def fail(self, stage: str, cause: str, log: Path | None, blocked: int) -> None:
        self._outcomes.update({"failed": 1, "blocked by a failure": blocked})
        self.event("failed", stage)
        report = f"Error: {stage} failed: {cause}"
        tail = []
        if log and log.exists():
            report += f"\n  Log: {os.path.relpath(log)}"
            tail = [f"  | {line}" for line in _last_lines(log)]
        self._failures.append(report)
        show("\n".join([report, *tail]), sys.stderr)

    def pass_on_warnings(self, log: Path) -> None:
        """Show the warnings that a stage has logged since the last call."""
        with suppress(FileNotFoundError), log.open("rb") as file:
            file.seek(self._read[log])
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                self._read[log] += len(line)
                if line.startswith(b"Warning: "):
                    self.note_once(line.decode(errors="replace").rstrip())

    def forget(self, log: Path) -> None:
        del self._read[log]

    def note_once(self, text: str) -> None:
        if text not in self._notes:
            self._notes.add(text)
            show(text)

    def summarise(self) -> None:
        """Count the outcomes, and repeat the failures, which may have scrolled away hours ago."""
        left = len(self._stages) - self._outcomes.total()
        counts = {**self._outcomes, "left for the next run": left}
        parts = [f"{count} {outcome}" for outcome, count in counts.items() if count]
        show(f"Stages: {', '.join(parts)}.")
        for report in self._failures:
            show(report, sys.stderr)


def _last_lines(log: Path) -> list[str]:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - TAIL_BYTES))
        lines = file.read().decode(errors="replace").expandtabs().splitlines()
    return [line for line in lines if line.strip()][-TAIL_LINES:]
