"""What the package raises and warns of."""

from __future__ import annotations


class Error(Exception):
    """The base of meshplan's errors. By itself: memory ran out, or the solver failed."""

    __module__ = "meshplan"


class InputError(Error, ValueError):
    """A job or an argument that cannot be used. An attribute that does not apply is None.

    Attributes:
        key: the job's key, such as "training.sequence", or the argument's name.
        file, line, column: where the value was written.
        code: "invalid", "missing", "unreadable", or "conflict" for a value that is well formed
            but cannot go with the rest of the job, such as a degree that does not divide.
        message: what is wrong and what was expected, without the place.
    """

    __module__ = "meshplan"

    def __init__(self, message: str, key: str | None = None, file: str | None = None,
                 line: int | None = None, column: int | None = None, code: str = "invalid") -> None:
        super().__init__(message)
        self.message, self.key, self.code = message, key, code
        self.file, self.line, self.column = file, line, column

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        return ": ".join(part for part in (place, self.key, self.message) if part)


class NoFitError(Error):
    """Nothing fits, and there is no report to say so, as when `export` has no plan to write."""

    __module__ = "meshplan"


class PlanWarning(UserWarning):
    """Something to weigh before trusting or launching a plan."""

    __module__ = "meshplan"
