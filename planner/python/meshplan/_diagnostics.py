"""Turns a result's diagnostics into exceptions and warnings."""

from __future__ import annotations

import os
import re
import sys
import warnings
from types import FrameType

from ._errors import Error, InputError, NoFitError, PlanWarning
from ._library import BAD_INPUT, DONE, NO_FIT, Diagnostic, Result
from ._request import NO_FILES


def _input_error(diagnostic: Diagnostic, analysis: str) -> InputError:
    """The library gives a flag or a command as the file of what came from one."""
    file, key = diagnostic.file, diagnostic.key or None
    message = re.sub(r"<(runs|candidates)>:\d+:\d+: ", "", diagnostic.message)
    if file.startswith("--") and not diagnostic.line:
        key = key or file[2:].replace("-", "_")
    elif file not in ("", "command line", analysis) and not file.startswith(NO_FILES):
        return InputError(message, key, file, diagnostic.line or None,
                          diagnostic.column if diagnostic.line else None, diagnostic.code)
    return InputError(message, key, code=diagnostic.code)


def _warn(text: str) -> None:
    """In the name of the nearest line outside this package."""
    level, package = 1, os.path.dirname(__file__)
    frame: FrameType | None = sys._getframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == package:
        level, frame = level + 1, frame.f_back
    warnings.warn(text, PlanWarning, level)


def accept(result: Result, analysis: str) -> None:
    """Gives the result's warnings, and raises unless it has an answer."""
    errors = []
    for diagnostic in result.diagnostics():
        if diagnostic.code == "warning":
            _warn(diagnostic.text)
        else:
            errors.append(diagnostic)
    if result.status == DONE or (result.status == NO_FIT and result.formats()):
        return
    if result.status == BAD_INPUT and errors:
        raise _input_error(errors[0], analysis)
    text = "\n".join(error.text for error in errors) or "out of memory"
    raise NoFitError(text) if result.status == NO_FIT else Error(text)
