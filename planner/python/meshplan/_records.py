"""A report's JSON, read through attributes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

Fields = dict[str, Any]


class Record:
    """One object of a report's JSON. `record.key` and `record["key"]` are the same.

    It has a dict's keys(), values(), items() and get() too, unless a key has that name.
    """

    __module__ = "meshplan"
    __slots__ = ("_known", "_read_rest")

    def __init__(self, known: Fields, read_rest: Callable[[], Fields] | None = None) -> None:
        """With `read_rest`, `known` has only some of the fields, and that gives them all."""
        self._known, self._read_rest = known, read_rest

    def _fields(self) -> Fields:
        read_rest = self._read_rest
        if read_rest:
            self._known = read_rest()
            self._read_rest = None
        return self._known

    def to_dict(self) -> dict[str, Any]:
        """Plain dicts and lists, which are the caller's to change."""
        return copy.deepcopy(self._fields())

    def __getitem__(self, key: str) -> Any:
        if self._read_rest and key in self._known:
            return wrap(self._known[key], lambda: self._fields()[key])
        return wrap(self._fields()[key])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as when a notebook looks for a way to show it
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError:
            if name in ("keys", "values", "items", "get"):
                return getattr({key: self[key] for key in self}, name)
            raise AttributeError(f"this {type(self).__name__} has no {name!r}; it has "
                                 + ", ".join(self)) from None

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self)})

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields())

    def __contains__(self, key: object) -> bool:
        return key in self._fields()

    def __len__(self) -> int:
        return len(self._fields())

    def __bool__(self) -> bool:
        return bool(self._read_rest or self._known)

    def __eq__(self, other: object) -> bool:
        return self._fields() == (other._fields() if isinstance(other, Record) else other)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._fields(),)

    def __repr__(self) -> str:
        return repr(self._fields())


# Or pandas takes a record for the list of its keys. As a base class, its methods would hide keys.
getattr(Mapping, "register")(Record)


class Plan(Record):
    """One layout and its price. These are the usual keys; `dir(plan)` lists them all."""

    __module__ = "meshplan"
    __slots__ = ()

    devices: int
    global_batch: int
    layout: Record
    fits: bool
    step_s: float
    tokens_per_s: float
    mfu: float
    limit: str
    time: Record
    memory: Record
    run: Record

    def __repr__(self) -> str:
        degrees = "".join(f"{key}={value}, " for key, value in self.layout._fields().items()
                          if key in ("tp", "cp", "pp", "dp", "ep") and value > 1)
        return (f"Plan({degrees}devices={self.devices}, step_s={self.step_s:.4g}, "
                f"mfu={self.mfu:.3f}, fits={self.fits})")


def wrap(value: Any, read_whole: Callable[[], Any] | None = None) -> Any:
    """With `read_whole`, the objects in `value` have only some of their fields."""
    if type(value) is dict:
        return (Plan if "tokens_per_s" in value and "fits" in value else Record)(value, read_whole)
    if type(value) is list:
        return [wrap(item, read_whole and _item_reader(read_whole, index))
                for index, item in enumerate(value)]
    return value


def _item_reader(read_list: Callable[[], Any], index: int) -> Callable[[], Any]:
    return lambda: read_list()[index]
