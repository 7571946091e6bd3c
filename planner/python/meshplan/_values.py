"""Python's values, as the text that the library reads. It checks what they mean."""

from __future__ import annotations

import datetime
import enum
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from ._errors import InputError
from ._records import Record

PathLike = Union[str, "os.PathLike[str]"]
Job = Union[Mapping[str, Any], PathLike, Record]
"""A mapping with a job file's keys, such a file's path or text, or a report, for its job."""

MOST_ITEMS = 100_000  # keeps an endless iterator from filling the memory


def path_text(path: PathLike) -> str:
    """A Path is always a file, even if a preset has its name."""
    text = os.fsdecode(path)
    return text if isinstance(path, str) or os.sep in text else os.path.join(os.curdir, text)


def is_file_text(value: Any) -> bool:
    """Whether it is what a file holds, as `import_job` and `show` return, and not its name."""
    return isinstance(value, str) and "\n" in value.strip()


def plain(value: Any) -> Any:
    """The nearest thing that JSON has. Only the outermost value is converted."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (os.PathLike, bytes)):
        return path_text(value if isinstance(value, os.PathLike) else os.fsdecode(value))
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds()!r} s"
    if isinstance(value, Record) or hasattr(value, "model_type"):  # or a Transformers config
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy, pandas, PyTorch and JAX
        return value.tolist()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=repr)
    if isinstance(value, Iterable):
        items = [item for item, _ in zip(value, range(MOST_ITEMS + 1))]
        if len(items) > MOST_ITEMS:
            raise ValueError(f"has too many values; expected at most {MOST_ITEMS}")
        return items
    if hasattr(value, "__float__"):  # Decimal and Fraction
        return float(value)
    raise TypeError(f"cannot use a value of type {type(value).__name__}; expected text, a number, "
                    "a path, or a list or mapping of those")


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=plain)


def _blame(value: Any, key: str, depth: int = 0) -> str:
    """The innermost key under `key` whose value cannot be written."""
    for name, inner in plain(value).items() if isinstance(value, Mapping) and depth < 8 else ():
        try:
            _ENCODER.encode(inner)
        except (TypeError, ValueError, RecursionError):
            return _blame(inner, f"{key}.{name}".lstrip("."), depth + 1)
    return key


def json_text(value: Any, key: str = "") -> str:
    """`key` is where the value stands, for errors."""
    try:
        return _ENCODER.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(str(error), _blame(value, key) or None) from None


def flag_text(value: Any, key: str) -> str:
    """As it would be typed after a flag: text is not quoted."""
    if type(value) is not str:
        text = json_text(value, key)
        value = json.loads(text) if text.startswith('"') else text
    if "\0" in value:
        raise InputError("holds a NUL character; expected text", key)
    return str(value)


def several(values: Any) -> list[Any]:
    """The items of a list or the like; anything else is a list of one."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if isinstance(values, (str, bytes, Mapping, Record)) or not isinstance(values, Iterable):
        return [] if values is None else [values]
    return [item for item, _ in zip(values, range(MOST_ITEMS))]


def axis_text(key: str, values: Any) -> str:
    """KEY=VALUES for a sweep. Text is passed as it is, so it may be a range such as 64..8192."""
    if isinstance(values, str):
        return f"{key}={flag_text(values, key)}"
    texts = [flag_text(value, key) for value in several(values)]
    quoted = [f'"{text}"' if text[:1] not in "{[" and ("," in text or ".." in text) else text
              for text in texts]
    return f"{key}={','.join(quoted)}"
