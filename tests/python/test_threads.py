"""Threads, the GIL and Ctrl-C. No test measures a time: one that fails would not end."""
# mypy: allow-untyped-decorators

import concurrent.futures
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import meshplan
import pytest
from support import ENDLESS, PINNED, SMALL

PATIENCE_S = 120


@contextmanager
def python(script: str) -> Iterator["subprocess.Popen[str]"]:
    start = ("import meshplan, os, signal, sys, threading, time, warnings\n"
             "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
             f"signal.alarm({PATIENCE_S})\n"
             "warnings.simplefilter('ignore')\n"
             f"ENDLESS, PINNED = {ENDLESS}, {PINNED}\n")
    with subprocess.Popen([sys.executable, "-uc", start + script], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


# The watcher can speak only if the call has released the GIL, and it waits until the call is busy.
INTERRUPTED = """
def watch():
    start_s = time.process_time()
    while time.process_time() < start_s + 0.2:
        time.sleep(0.01)
    print("busy")
threading.Thread(target=watch).start()
try:
    meshplan.{call}
except KeyboardInterrupt:
    print("interrupted", meshplan.evaluate(PINNED).plans[0].layout.tp)
"""


@pytest.mark.parametrize("call", [
    "plan(ENDLESS, solver='exhaustive')",
    "evaluate(ENDLESS, solver='exhaustive')",
    "sweep(ENDLESS, {'global_batch': [49152, 98304]}, solver='exhaustive')",
    "compare(ENDLESS, ['dgx-h100', 'dgx-b200'], solver='exhaustive')",
    "tune(ENDLESS, solver='exhaustive')",
    "export(ENDLESS, 'megatron', solver='exhaustive')",
], ids=lambda call: str(call.partition("(")[0]))
def test_other_threads_run_and_ctrl_c_ends_the_search(call: str) -> None:
    with python(INTERRUPTED.format(call=call)) as process:
        assert process.stdout and process.stdout.readline() == "busy\n"
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("interrupted 2\n", "")
        assert process.returncode == 0


def test_ctrl_c_ends_a_call_that_waits_for_input() -> None:
    script = """
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    meshplan.calibrate("-", cluster="dgx-h100")
except KeyboardInterrupt:
    print("interrupted")
"""
    with python(script) as process:
        assert process.stdout and process.stdout.readline() == "interrupted\n"
        assert process.communicate() == ("", "")


def test_no_interrupt_is_lost_in_a_loop_of_evaluations() -> None:
    script = """
signal.signal(signal.SIGVTALRM, signal.default_int_handler)
for _ in range(100):
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        for _ in range(5000):
            meshplan.evaluate(PINNED).plans[0].step_s
        print("lost")
    except KeyboardInterrupt:
        pass
"""
    with python(script) as process:
        assert process.communicate() == ("", "")
        assert process.returncode == 0


def test_threads_call_at_once_and_share_a_report() -> None:
    jobs = [{**PINNED, "devices": devices, "cluster": cluster}
            for devices in (8, 16, 32) for cluster in ("dgx-h100", "dgx-b200")] * 10
    alone = [meshplan.evaluate(job).plans for job in jobs]
    shared = meshplan.evaluate(PINNED)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: meshplan.evaluate(job).plans, jobs)) == alone
        assert len(set(pool.map(lambda _: meshplan.plan(SMALL).render("json"), range(4)))) == 1
        assert len(set(pool.map(lambda _: shared.render("json"), range(4)))) == 1


def test_reports_and_errors_cross_processes() -> None:
    with concurrent.futures.ProcessPoolExecutor(1) as pool:
        assert pool.submit(meshplan.evaluate, PINNED).result() == meshplan.evaluate(PINNED)
        error = pool.submit(meshplan.plan, {**SMALL, "devices": 0}).exception()
    assert isinstance(error, meshplan.InputError) and error.key == "devices"
