"""meshplan.h, through ctypes, which releases the GIL for each call."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_void_p
from typing import Any, NamedTuple

from ._errors import Error

DONE, NO_FIT, BAD_INPUT, FAULT = range(4)
USE_FILE_SYSTEM = -1

Loader = CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_size_t))
Signal = CFUNCTYPE(c_int)  # a callback that has no use for its arguments


class _Diagnostic(ctypes.Structure):
    _fields_ = [("severity", c_int), ("code", c_char_p), ("file", c_char_p), ("line", c_int),
                ("column", c_int), ("key", c_char_p), ("message", c_char_p), ("text", c_char_p)]


class Diagnostic(NamedTuple):
    code: str
    file: str
    line: int
    column: int
    key: str
    message: str
    text: str


_ANALYSES = ("plan", "eval", "sweep", "compare", "export", "tune", "place", "calibrate", "import",
             "collective", "list", "show", "check")
_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "version": (c_char_p, []),
    "context_new": (c_void_p, []),
    "context_free": (None, [c_void_p]),
    "context_set_loader": (None, [c_void_p, c_void_p, c_void_p]),
    "context_set_progress": (None, [c_void_p, c_void_p, c_void_p]),
    "context_use_calling_thread": (None, [c_void_p, c_int]),
    "job_load": (c_void_p, [c_void_p, c_char_p]),
    "job_parse_generated": (c_void_p, [c_char_p, c_char_p]),
    "job_set": (c_int, [c_void_p, c_char_p, c_char_p, c_char_p]),
    "job_free": (None, [c_void_p]),
    "result_status": (c_int, [c_void_p]),
    "result_diagnostic": (POINTER(_Diagnostic), [c_void_p, c_size_t]),
    "result_format": (c_char_p, [c_void_p, c_size_t]),
    "result_script": (c_char_p, [c_void_p, c_size_t]),
    "result_free": (None, [c_void_p]),
    "render": (c_void_p, [c_void_p, c_char_p, c_void_p]),
    "render_figures": (c_void_p, [c_void_p]),
    "render_script": (c_void_p, [c_void_p, c_size_t]),
    "text_free": (None, [c_void_p]),
    **{name: (c_void_p, [c_void_p, c_void_p, c_void_p]) for name in _ANALYSES},
}


def _find_native_folder() -> str:
    """After `pip install -e`, the package has two folders: the source and what was built."""
    for folder in sys.modules["meshplan"].__path__:
        if os.path.isdir(os.path.join(folder, "native")):
            return os.path.join(folder, "native")
    raise ImportError("meshplan's library is not built; run `pip install .` in the project's root")


def _load() -> ctypes.CDLL:
    loaded = ctypes.CDLL(os.path.join(NATIVE_FOLDER, "libmeshplan.so"))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, f"meshplan_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


NATIVE_FOLDER = _find_native_folder()
library = _load()
VERSION: str = library.meshplan_version().decode()


def encode(text: str) -> bytes:
    """A path keeps its own bytes, even if they are not UTF-8."""
    return text.encode("utf-8", "surrogateescape")


def decode(text: bytes) -> str:
    return text.decode("utf-8", "replace")


def option_array(words: Sequence[str]) -> ctypes.Array[c_char_p]:
    """Names and values in turn, and a NULL."""
    return (c_char_p * (len(words) + 1))(*map(encode, words))


def allocated(pointer: int | None) -> int:
    if not pointer:
        raise Error("out of memory")
    return pointer


def _take_text(pointer: int | None) -> str:
    try:
        return decode(ctypes.string_at(allocated(pointer)))
    finally:
        library.meshplan_text_free(pointer)


class Result:
    """A meshplan_result. Its owner calls free().

    There is no __del__, as Python drops a KeyboardInterrupt that arrives in one.
    """

    __slots__ = ("_handle", "status")

    def __init__(self, handle: int | None) -> None:
        self._handle = handle
        self.status: int = library.meshplan_result_status(allocated(handle))

    def free(self) -> None:
        handle, self._handle = self._handle, None
        library.meshplan_result_free(handle)

    def diagnostics(self) -> list[Diagnostic]:
        found: list[Diagnostic] = []
        while pointer := library.meshplan_result_diagnostic(self._handle, len(found)):
            one = pointer.contents
            found.append(Diagnostic(decode(one.code), decode(one.file), one.line, one.column,
                                    decode(one.key), decode(one.message), decode(one.text)))
        return found

    def _names(self, name_at: Any) -> list[str]:
        names: list[str] = []
        while name := name_at(self._handle, len(names)):
            names.append(decode(name))
        return names

    def formats(self) -> list[str]:
        return self._names(library.meshplan_result_format)

    def render(self, format: str, options: Sequence[str] = ()) -> str:
        return _take_text(
            library.meshplan_render(self._handle, encode(format), option_array(options)))

    def figures(self) -> str:
        return _take_text(library.meshplan_render_figures(self._handle))

    def scripts(self) -> dict[str, str]:
        return {name: _take_text(library.meshplan_render_script(self._handle, index))
                for index, name in enumerate(self._names(library.meshplan_result_script))}
