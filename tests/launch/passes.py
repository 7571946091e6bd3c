"""Counts how often the layers run forward, which must be as often as the plan is priced for."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cases import STEPS, Case


def is_countable(case: Case) -> bool:
    """A compiled layer runs no Python. Selective recomputation would repeat the stand-in."""
    model = case.job["model"]
    return (not case.job["software"].get("compile", True) and "pattern" not in model and
            "mtp_layers" not in model and case.layout["recompute"] != "selective")


@contextlib.contextmanager
def counting(owner: Any, name: str, case: Case) -> Iterator[None]:
    """`name` is the attention kernel, which a layer calls once."""
    kernel, calls = getattr(owner, name), []

    def counted(*arguments: Any, **options: Any) -> Any:
        calls.append(name)
        return kernel(*arguments, **options)

    if is_countable(case):
        setattr(owner, name, counted)
    yield
    print(f"forward passes: {len(calls)}")


def check_passes(case: Case, folder: Path) -> str:
    """A pipeline takes one more micro-batch, to learn its tensors' shapes."""
    if not is_countable(case):
        return ""
    logs = "".join(log.read_text() for log in folder.glob("rank*.log"))
    layout = case.layout
    micro_batches = STEPS * case.job["training"]["global_batch"] / layout["micro_batch"]
    layer_runs = micro_batches * case.job["model"]["layers"] * layout["tp"] * layout["cp"]
    passes = sum(map(int, re.findall(r"forward passes: (\d+)", logs))) / layer_runs
    priced = 2 if layout["recompute"] == "full" else 1
    return ("" if priced <= passes <= priced * 1.25 else
            f"    a layer runs forward {passes:.2f} times, and is priced for {priced}")
