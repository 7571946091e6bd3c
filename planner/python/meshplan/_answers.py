"""What stands behind a report: the library's results, each worked out when it is needed."""

from __future__ import annotations

import json
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ._diagnostics import accept
from ._errors import Error
from ._library import BAD_INPUT, DONE, NO_FIT, Result
from ._records import Fields
from ._request import Request
from ._running import in_main_thread, run, run_without_files

# The parts of a result, as options. Each is what the command asks for in some format.
Parts = tuple[str, ...]
PLANS_ALONE: Parts = ("omit", "all")
USUAL: Parts = ("include", "pictures")  # which change no other format
WITH_BEST: Parts = ("include", "all")

# A result takes some 250 kB. One that took less CPU time is dropped, and made again if needed.
WORTH_KEEPING_S = 0.005

T = TypeVar("T")


def _answered(result: Result) -> Result:
    if result.status not in (DONE, NO_FIT):
        reason = " ".join(diagnostic.text for diagnostic in result.diagnostics())
        raise Error(f"cannot work out the rest of the report: {reason}")
    return result


class Answer:
    """The answer to one request, with any choice of parts. Threads may share it."""

    __slots__ = ("__weakref__", "_data", "_results", "figures", "fits", "request")

    def __init__(self, request: Request) -> None:
        self.request = request
        self.fits = False
        self.figures: str | None = None  # of an evaluation's plans
        self._data: dict[Parts, Fields] = {}
        self._results: dict[Parts, Result] = {}

    def _keep(self, parts: Parts, result: Result) -> Result:
        weakref.finalize(self, result.free).atexit = False
        self._results[parts] = result
        return result

    def _run(self, parts: Parts) -> Result:
        if parts == PLANS_ALONE and self.request.job_text is not None and in_main_thread():
            result = run_without_files(self.request, parts)
            if result.status != BAD_INPUT or result.diagnostics()[-1].code == "conflict":
                return result
            result.free()  # it may name a file
        return run(self.request, parts)

    def _run_and_read(self, parts: Parts, read: Callable[[Result], T]) -> T:
        start_s = time.process_time()
        result = self._run(parts)
        if time.process_time() - start_s > WORTH_KEEPING_S:
            return read(self._keep(parts, result))
        try:
            return read(result)
        finally:
            result.free()

    def _accept(self, result: Result) -> Result:
        accept(result, self.request.analysis)
        self.fits = result.status == DONE
        return result

    def start(self, parts: Parts) -> Answer:
        """Runs the request for the first time, with its warnings and errors."""
        self._accept(self._keep(parts, self._run(parts)))
        return self

    def start_with_figures(self) -> Answer:
        """The same for an evaluation's plans alone, as quickly as it can be done."""
        self.figures = self._run_and_read(PLANS_ALONE, lambda one: self._accept(one).figures())
        return self

    def read(self, parts: Parts, read: Callable[[Result], T]) -> T:
        """Reads the result with these parts, which is worked out first if need be."""
        if parts in self._results:
            return read(self._results[parts])
        return self._run_and_read(parts, lambda result: read(_answered(result)))

    def render(self, parts: Parts, format: str, options: Sequence[str] = ()) -> str:
        return self.read(parts, lambda result: result.render(format, options))

    def data(self, parts: Parts) -> Fields:
        if parts not in self._data:
            self._data[parts] = json.loads(self.render(parts, "json"))
        return self._data[parts]

    def __getstate__(self) -> tuple[Any, ...]:
        """Each result goes as its JSON. Other formats are worked out again where they are read."""
        data = {parts: self.data(parts) for parts in (*self._data, *self._results)}
        return self.request, self.fits, self.figures, data

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.request, self.fits, self.figures, self._data = state
        self._results = {}


def answer_in_text(request: Request, *formats: str) -> list[str]:
    """For an analysis that gives no report, but text in these formats."""
    result = run(request)
    try:
        accept(result, request.analysis)
        return [result.render(format) for format in formats]
    finally:
        result.free()
