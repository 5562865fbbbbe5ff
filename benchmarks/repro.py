"""A whole `dvc repro` of the last commit against one of release 0.1, each in a fresh clone.

A stage's time runs until the next begins, so it includes what DVC does for it. The last line is
JSON; `ratio` is our time over the release's, on the stages that both have.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import harness

RELEASE = "91294bd"


def stage_seconds(revision, variables):
    with TemporaryDirectory() as clone:
        subprocess.run(["git", "clone", "--quiet", harness.ROOT, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
        Path(clone, "dvc.lock").unlink()
        path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        environment = os.environ | variables | {"PATH": path, "PYTHONUNBUFFERED": "1"}
        for ours in ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT"):  # each release has its own defaults
            environment.pop(ours, None)
        options = {"cwd": clone, "env": environment, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(["dvc", "repro"], **options) as dvc:
            named = (re.match(r"Running stage '(.+)':", line) for line in dvc.stdout)
            starts = [(match[1], time.monotonic()) for match in named if match]
        starts.append((None, time.monotonic()))
    if dvc.returncode:
        raise SystemExit(f"dvc repro failed at {revision}.")
    return {stage: end - start for (stage, start), (_, end) in pairwise(starts)}


def kind_of(stage):
    family, _, run = stage.partition("@")
    if "-" not in run:
        return "other"
    return f"{'predict' if family.startswith('predict') else 'train'} {run.partition('-')[0]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=RELEASE, help="another commit")
    parser.add_argument("--together", action="store_true", help="both at once, on a thread each")
    arguments = parser.parse_args()
    variables = {"OMP_NUM_THREADS": "1"} if arguments.together else {}
    with ThreadPoolExecutor(2 if arguments.together else 1) as pool:
        theirs, ours = pool.map(stage_seconds, (arguments.against, "HEAD"), [variables] * 2)
    shared, totals = theirs.keys() & ours.keys(), (Counter(), Counter())
    for total, seconds in zip(totals, (theirs, ours), strict=True):
        for stage in shared:
            total[kind_of(stage.replace("calibrate@", ""))] += seconds[stage]
    kinds = {kind: [round(total[kind], 1) for total in totals] for kind in sorted(totals[0])}
    for kind, (before, after) in kinds.items():
        print(f"{kind:<16}{before:>8} s{after:>8} s")
    summary = {
        "ratio": round(totals[1].total() / totals[0].total(), 2),
        "shared_stages": len(shared),
        "seconds": kinds,
        "all_our_seconds": round(sum(ours.values())),
        "hardware": harness.hardware() + (", one for each" if arguments.together else ""),
    }
    print(json.dumps(summary))


if __name__ == "__main__":
    main()
