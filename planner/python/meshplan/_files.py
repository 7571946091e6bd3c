"""The files that one request reads."""

from __future__ import annotations

import os
import stat
from typing import Any

from ._library import USE_FILE_SYSTEM, encode

LARGEST_KEPT_BYTES = 16 << 20


class Files:
    """Gives the library values that stand in for files.

    It can also keep the real files as they were first read. A report that works a part out later
    then answers the same job, though the files or the working folder have changed.
    """

    __slots__ = ("_contents", "_keeps")

    def __init__(self, keeps: bool) -> None:
        self._contents: dict[bytes, bytes | int] = {}  # or what the loader returns instead
        self._keeps = keeps

    def stand_in(self, name: str, text: str) -> str:
        """Returns the path under which the library finds the text: `name`, numbered if taken."""
        path, number = name, 1
        while self._contents.setdefault(encode(path), encode(text)) != encode(text):
            number += 1
            path = f"{name}-{number}"
        return path

    def _read(self, path: bytes) -> bytes | int:
        if not self._keeps or path == b"-":
            return USE_FILE_SYSTEM
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode) and (not stat.S_ISREG(status.st_mode)
                                                     or status.st_size > LARGEST_KEPT_BYTES):
                return USE_FILE_SYSTEM
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            return error.errno or USE_FILE_SYSTEM

    def load(self, _user: object, path: bytes, bytes_out: Any, length_out: Any) -> int:
        """A meshplan_loader."""
        if path not in self._contents:
            self._contents[path] = self._read(path)
        contents = self._contents[path]
        if isinstance(contents, int):
            return contents
        bytes_out[0], length_out[0] = contents, len(contents)
        return 0
