"""The reports that the analyses return."""

from __future__ import annotations

import io
import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from ._answers import PLANS_ALONE, USUAL, WITH_BEST, Answer, Parts
from ._errors import InputError
from ._library import Result
from ._notebook import framed
from ._records import Fields, Plan, Record, wrap
from ._values import PathLike

if TYPE_CHECKING:
    import pandas

FORMAT_OF_ENDING = {".txt": "text", ".md": "markdown", ".htm": "html"}


class Report(Record):
    """A command's answer. The keys of its JSON are attributes, as in `report.points[0].plan`.

    It prints as the command's text, and a notebook shows its page, with the pictures.
    """

    __module__ = "meshplan"
    __slots__ = ("_answer", "_parts")

    def __init__(self, answer: Answer, parts: Parts = USUAL) -> None:
        self._answer, self._parts = answer, parts

    def _fields(self) -> Fields:
        return self._answer.data(self._parts)

    def _parts_for(self, format: str) -> Parts:
        return self._parts

    def __getitem__(self, key: str) -> Any:
        return wrap(self._fields()[key])

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._answer, self._parts)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--format json`."""
        return super().to_dict()

    @property
    def formats(self) -> list[str]:
        """Those that render() takes."""
        return self._answer.read(self._parts_for("csv"), Result.formats)

    def render(self, format: str = "text", *, details: bool = False) -> str:
        """The report as text, json, csv, markdown, html or svg; for `place`, also as a hostfile.

        With `details`, text and Markdown are whole, and not one screen.
        """
        if format not in self.formats:
            raise InputError(f"cannot use {format!r}; expected one of {', '.join(self.formats)}",
                             "format")
        lists_all = "top" in self._answer.request.options[::2]
        return self._answer.render(self._parts_for(format), format,
                                   ("details", json.dumps(bool(details)),
                                    "all-plans", json.dumps(lists_all)))

    def save(self, path: PathLike, format: str | None = None, *, details: bool = False) -> None:
        """Writes the report in this format, or in the one that the file's ending names."""
        ending = os.path.splitext(path)[1].lower()
        named = FORMAT_OF_ENDING.get(ending, ending[1:])
        text = self.render(format or named, details=details)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    def to_pandas(self) -> pandas.DataFrame:
        """The command's CSV: a row for each plan, or for each point of a study. Needs pandas."""
        import pandas
        return pandas.read_csv(io.StringIO(self.render("csv")), keep_default_na=False,
                               na_values=[""])

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_html_(self) -> str:
        return framed(self.render("html"))

    def _repr_svg_(self) -> str | None:
        """For where there is no HTML, as in a notebook's PDF."""
        return self.render("svg") if "svg" in self.formats else None


class Plans(list[Plan]):
    """A list of plans that, if it is empty, says why."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __getitem__(self, index: Any) -> Any:
        if self or isinstance(index, slice):
            return super().__getitem__(index)
        raise IndexError(f"there is no plan: {self.reason}")


class PlanReport(Report):
    """The report of `plan` or `evaluate`."""

    __module__ = "meshplan"
    __slots__ = ()

    @property
    def fits(self) -> bool:
        """Whether a plan fits in memory and meets the job's limits. If not, see `reason`."""
        return self._answer.fits

    @property
    def reason(self) -> str | None:
        """Why nothing fits; None if something does."""
        return None if self.fits else str(self["reason"])

    @property
    def plans(self) -> list[Plan]:
        """The best first. If nothing fits `plan` has none, and `evaluate` the one that misses."""
        plans: list[Plan] = self["plans"]
        return plans or Plans(self["reason"])


class Evaluation(PlanReport):
    """The report of `evaluate`. Its searches of other layouts wait until something reads them."""

    __slots__ = ()

    def _parts_for(self, format: str) -> Parts:
        """As the command chooses them."""
        if format == "csv" and self._answer.figures:
            return PLANS_ALONE
        return self._parts if format in ("csv", "json") else WITH_BEST

    def __getitem__(self, key: str) -> Any:
        answer = self._answer
        if answer.figures and key == "plans":
            return wrap(json.loads(answer.figures)[key], lambda: answer.data(PLANS_ALONE)[key])
        if answer.figures and key in ("model", "cluster", "software", "job", "reason"):
            return wrap(answer.data(PLANS_ALONE)[key])
        return super().__getitem__(key)


class TuneReport(Report):
    """The report of `tune`: `next` has the layouts to try, and `best` the fastest that has run."""

    __module__ = "meshplan"
    __slots__ = ()

    @property
    def scripts(self) -> dict[str, str]:
        """With `scripts=True`, the launch script of each trial and of the winner, by file name."""
        return self._answer.read(self._parts, Result.scripts)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each layout to try, with a column for each key of its JSON. Needs pandas."""
        import pandas
        return pandas.json_normalize(self.to_dict()["next"])


class Calibration(NamedTuple):
    """What `calibrate` found: a cluster file, and tables of how well it fits the measurements."""

    cluster_yaml: str
    tables: str
