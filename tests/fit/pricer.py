"""The cost model, called through the pricers of meshplan.h."""

import ctypes
import json
import math
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, Callable, Optional

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Job = dict[str, Any]


class Diagnostic(ctypes.Structure):
    _fields_ = [("severity", c_int), ("code", c_char_p), ("file", c_char_p), ("line", c_int),
                ("column", c_int), ("key", c_char_p), ("message", c_char_p), ("text", c_char_p)]


SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "job_parse": (c_void_p, [c_char_p, c_char_p]),
    "job_free": (None, [c_void_p]),
    "check": (c_void_p, [c_void_p, c_void_p, POINTER(c_char_p)]),
    "result_diagnostic": (POINTER(Diagnostic), [c_void_p, c_size_t]),
    "result_plan_count": (c_size_t, [c_void_p]),
    "result_free": (None, [c_void_p]),
    "render": (c_void_p, [c_void_p, c_char_p, c_void_p]),
    "text_free": (None, [c_void_p]),
    "pricer_new": (c_void_p, [c_void_p, c_size_t]),
    "pricer_get": (c_double, [c_void_p, c_char_p]),
    "pricer_set": (c_int, [c_void_p, c_char_p, c_double]),
    "pricer_choose": (c_void_p, [c_void_p]),
    "pricer_time": (c_double, [c_void_p, c_char_p, POINTER(c_double), c_size_t]),
}


class Case:
    """A job and its pricer, which lasts until the process ends."""

    def __init__(self, library: ctypes.CDLL, job: Job) -> None:
        self.library, self.job = library, job
        parsed = library.meshplan_job_parse(json.dumps(job).encode(), None)
        options = None if "model" in job else (c_char_p * 3)(b"only", b"hardware", None)
        checked = library.meshplan_check(None, parsed, options)
        self.handle = library.meshplan_pricer_new(checked, 0)
        if not self.handle:
            error = library.meshplan_result_diagnostic(checked, 0).contents.text.decode()
            raise SystemExit(f"meshplan refuses {job}: {error}")
        library.meshplan_result_free(checked)
        library.meshplan_job_free(parsed)
        self.known_step_s: Optional[float] = None

    def get(self, key: bytes) -> float:
        value: float = self.library.meshplan_pricer_get(self.handle, key)
        return value

    def set(self, key: bytes, value: float) -> None:
        if self.library.meshplan_pricer_set(self.handle, key, value):
            raise SystemExit(f"meshplan refuses {value} for {key.decode()}")
        self.known_step_s = None

    def choose(self) -> Optional[dict[str, Any]]:
        """Fills what the job leaves open, and returns that plan as a report has it."""
        result = self.library.meshplan_pricer_choose(self.handle)
        plan: Optional[dict[str, Any]] = None
        if self.library.meshplan_result_plan_count(result):
            text = self.library.meshplan_render(result, b"json", None)
            plan = json.loads(ctypes.string_at(text))["plans"][0]
            self.library.meshplan_text_free(text)
        self.library.meshplan_result_free(result)
        self.known_step_s = None
        return plan

    def step_s(self) -> float:
        """Of the layout last chosen, under the constants as they are now; NaN without one."""
        if self.known_step_s is None:
            self.known_step_s = self.library.meshplan_pricer_time(self.handle, b"quick_step",
                                                                  None, 0)
        return self.known_step_s or math.nan

    def timer(self, what: str, *sizes: float) -> Callable[[], float]:
        """Prices one kernel or collective, under the constants as they are when it is called."""
        arguments = (self.handle, what.encode(), (c_double * len(sizes))(*sizes), len(sizes))
        time: Callable[..., float] = self.library.meshplan_pricer_time
        return lambda: time(*arguments)


class Pricer:
    """The library, and the cases that are open in it."""

    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        for name, (result, arguments) in SIGNATURES.items():
            function = getattr(self.library, f"meshplan_{name}")
            function.restype, function.argtypes = result, arguments
        self.cases: list[Case] = []

    def open(self, job: Job) -> Case:
        self.cases.append(Case(self.library, job))
        return self.cases[-1]
