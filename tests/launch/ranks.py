"""Runs a job's ranks on gloo and loopback. They are forked, so that they share the imports."""

import multiprocessing
import multiprocessing.connection
import os
import socket
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

TIME_LIMIT_S = 180
SHOWN_LINES = 14


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def run_rank(work: Callable[[], None], environment: dict[str, str], log: Path) -> None:
    os.environ.update(environment)
    os.chdir(log.parent)
    with log.open("w") as out:
        os.dup2(out.fileno(), 1)
        os.dup2(out.fileno(), 2)
    status = 1
    try:
        work()
        status = 0
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # the frameworks' own clean-up waits for ranks that may have died


def run_ranks(count: int, work: Callable[[], None], folder: Path,
              environment: dict[str, str]) -> str:
    """Returns the end of the first failed rank's log, or nothing."""
    shared = environment | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()),
                            "WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count),
                            "GLOO_SOCKET_IFNAME": "lo"}
    logs = [folder / f"rank{rank}.log" for rank in range(count)]
    ranks = [multiprocessing.get_context("fork").Process(target=run_rank, args=(
        work, shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)}, logs[rank]))
        for rank in range(count)]
    for process in ranks:
        process.start()
    deadline_s = time.monotonic() + TIME_LIMIT_S
    failed: list[int] = []
    while not failed and (waiting := [one.sentinel for one in ranks if one.exitcode is None]):
        ended = multiprocessing.connection.wait(waiting, deadline_s - time.monotonic())
        failed = [i for i, one in enumerate(ranks) if one.exitcode or not ended]
    failed = failed or [i for i, one in enumerate(ranks) if one.exitcode]
    for process in ranks:
        process.kill()
        process.join()
    if not failed:
        return ""
    lines = [line for line in logs[failed[0]].read_text().splitlines() if line.strip(" ^~")]
    return "\n".join([f"    rank {failed[0]} ended with {ranks[failed[0]].exitcode}:"] +
                     [f"    {line[:240]}" for line in lines[-SHOWN_LINES:]])
