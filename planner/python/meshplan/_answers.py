"""What stands behind a report: the library's results, each worked out when it is needed."""

from __future__ import annotations

import json
import time
import weakref
from collections.abc import Sequence
from typing import Any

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

# A result takes about 100 kB. One that came sooner than this is dropped, and made again if needed.
WORTH_KEEPING_S = 0.005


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

    def _accept(self, result: Result) -> None:
        accept(result, self.request.analysis)
        self.fits = result.status == DONE

    def start(self, parts: Parts) -> Answer:
        """Runs the request for the first time, with its warnings and errors."""
        self._accept(self._keep(parts, run(self.request, parts)))
        return self

    def start_evaluation(self) -> Answer:
        """The same with the plans alone, as quickly as it can be done."""
        start_s = time.perf_counter()
        result = self._evaluate()
        kept = False
        try:
            self._accept(result)
            self.figures = result.figures()
            if time.perf_counter() - start_s > WORTH_KEEPING_S:
                kept = True
                self._keep(PLANS_ALONE, result)
        finally:
            if not kept:
                result.free()
        return self

    def _evaluate(self) -> Result:
        if self.request.job_text is not None and in_main_thread():
            result = run_without_files(self.request, PLANS_ALONE)
            if result.status != BAD_INPUT or result.diagnostics()[-1].code == "conflict":
                return result
            result.free()  # it may name a file
        return run(self.request, PLANS_ALONE)

    def result(self, parts: Parts) -> Result:
        """It lasts as long as this answer."""
        if parts in self._results:
            return self._results[parts]
        result = self._evaluate() if parts == PLANS_ALONE else run(self.request, parts)
        if result.status not in (DONE, NO_FIT):
            reason = " ".join(diagnostic.text for diagnostic in result.diagnostics())
            result.free()
            raise Error(f"cannot work out the rest of the report: {reason}")
        return self._keep(parts, result)

    def render(self, parts: Parts, format: str, options: Sequence[str] = ()) -> str:
        return self.result(parts).render(format, options)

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
