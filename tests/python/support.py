"""Jobs that the tests share, and the command whose answers the package must equal."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "docs/examples"

SMALL: dict[str, Any] = {"model": "llama3-8b", "cluster": "dgx-h100", "devices": 16,
                         "training": {"sequence": 4096, "global_batch": 64}}
PINNED: dict[str, Any] = {
    **SMALL, "layout": {"tp": 2, "cp": 1, "pp": 2, "zero": 1, "micro_batch": 1, "chunks": 1,
                        "schedule": "1f1b", "recompute": "none"}}
TOO_LARGE = {**SMALL, "model": "llama3-405b"}  # 6.5 TB of state, on 1.4 TB of memory

# With solver="exhaustive", this takes hours.
ENDLESS = {"model": "deepseek-v3", "cluster": "dgx-h100", "devices": 98304,
           "training": {"sequence": 4096, "global_batch": 98304}}


def output(*words: object, job: Any = None, statuses: tuple[int, ...] = (0,)) -> str:
    """What a program prints, given the job on its standard input."""
    done = subprocess.run([str(word) for word in words], input=json.dumps(job), text=True,
                          capture_output=True)
    assert done.returncode in statuses, done.stdout + done.stderr
    return done.stdout


def command(*words: object, job: Any = None) -> str:
    return output(os.environ["MESHPLAN_PROGRAM"], *words, job=job, statuses=(0, 1))


def command_json(*words: object, job: Any = None) -> Any:
    return json.loads(command(*words, "--format", "json", job=job))
