"""Runs a request so that Ctrl-C ends it.

Python handles signals only in its main thread, and only while that runs Python. So the main thread
either waits for another that calls the library, or is called back by the library as it works.
"""

from __future__ import annotations

import errno
import itertools
import threading
from collections.abc import Generator, Sequence
from typing import Any

from ._library import Loader, Result, Signal, allocated, library
from ._request import Request

_NO_FILES = Signal(itertools.repeat(errno.ENOENT).__next__)


def in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _run(request: Request, options: Sequence[str], loader: Any, progress: Any,
         on_calling_thread: bool = False) -> Result:
    context = allocated(library.meshplan_context_new())
    try:
        library.meshplan_context_set_loader(context, loader, None)
        library.meshplan_context_set_progress(context, progress, None)
        library.meshplan_context_use_calling_thread(context, on_calling_thread)
        return request.run(context, options)
    finally:
        library.meshplan_context_free(context)


def run(request: Request, options: Sequence[str] = ()) -> Result:
    """After Ctrl-C this raises at once, and the search winds down on its own thread."""
    loader = Loader(request.files.load)
    if not in_main_thread():
        return _run(request, options, loader, None)
    abandoned, finished = threading.Event(), threading.Event()
    outcome: list[Result | BaseException] = []

    def work() -> None:
        try:
            result = _run(request, options, loader, Signal(abandoned.is_set))
            outcome.append(result)
            if abandoned.is_set():
                result.free()
        except BaseException as error:
            outcome.append(error)
        finished.set()

    try:
        threading.Thread(target=work, name="meshplan").start()
        while not finished.wait(0.05):  # a signal that another thread receives does not end a wait
            pass
    except BaseException:
        abandoned.set()
        raise
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def _watch(raised: list[BaseException]) -> Generator[int, None, None]:
    """Yields whether to cancel. As a generator it resumes inside the `try`, where a function would
    meet a waiting signal before it got there."""
    try:
        for _ in itertools.count():
            yield 0
    except GeneratorExit:
        return
    except BaseException as error:
        raised.append(error)
    yield 1


def run_without_files(request: Request, options: Sequence[str]) -> Result:
    """On the main thread itself, as starting threads takes longer than pricing a layout.

    The library finds no file, since a loader in Python could not pass an interrupt on.
    """
    raised: list[BaseException] = []
    watcher = _watch(raised)
    try:
        next(watcher)
        if raised:
            raise raised[0]
        result = _run(request, options, _NO_FILES, Signal(watcher.__next__), True)
    finally:
        watcher.close()
    if raised:
        result.free()
        raise raised[0]
    return result
