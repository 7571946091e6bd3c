"""One call of an analysis: from a function's arguments to the library's result."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import InputError
from ._files import Files
from ._library import DONE, Result, allocated, encode, library, option_array
from ._records import Plan, Record
from ._values import Job, flag_text, is_file_text, json_text, path_text, several

# What the library calls the values that came from Python. A model is named after its file.
JOB, SETTINGS, CONFIG = "<job>", "<settings>", "<job>/model"
NO_FILES = (JOB, SETTINGS, "<runs>", "<candidates>")  # how all such names start

FILE_KEYS = ("model", "cluster", "software")  # whose values may stand in for files


class Request:
    """Holds only text, so it can be pickled, and run again for more of the answer."""

    __slots__ = ("analysis", "files", "job_path", "job_text", "options", "settings")

    def __init__(self, analysis: str, job: Job | None = None,
                 settings: Mapping[str, Any] | None = None, keeps_files: bool = True) -> None:
        self.analysis = analysis
        self.files = Files(keeps_files)
        self.options: list[str] = []  # names and values in turn
        self.job_path: str | None = None
        self.job_text: str | None = None
        if isinstance(job, (Mapping, Record)):
            self.job_text = json_text(self._with_files(job))
        elif isinstance(job, str) and is_file_text(job):
            self.job_path = self.files.stand_in("<text>", job)
        elif isinstance(job, (str, os.PathLike)):
            self.job_path = flag_text(path_text(job), "job")
        elif job is not None:
            raise InputError(f"cannot use a value of type {type(job).__name__}; expected a "
                             "mapping, a path or a report", "job")
        self.settings = [(flag_text(key, "settings"), flag_text(self.as_file(key, value), key))
                         for key, value in mapping(settings, "settings").items()
                         ] if settings is not None else []

    def as_file(self, key: str, value: Any) -> Any:
        """A path for a key's value if the library reads such a value only from a file: a Hugging
        Face config, YAML or a calibration. Otherwise the value itself."""
        if key not in FILE_KEYS:
            return value
        value = getattr(value, "cluster_yaml", value)
        if isinstance(value, str):
            return self.files.stand_in(f"<{key}>", value) if is_file_text(value) else value
        if "model_type" in value if isinstance(value, Mapping) else hasattr(value, "model_type"):
            return self.files.stand_in(CONFIG, json_text(value, key))
        return value

    def _with_files(self, job: Any) -> Any:
        """Of a job, a candidate or a run."""
        if isinstance(job, Plan):
            raise InputError('a plan is no job; expected its report, or {**job, "layout": '
                             'plan.layout}', "job")
        if isinstance(job, Record) or not isinstance(job, Mapping):
            return job
        return {key: self._with_files(value) if key == "job" and value is not job
                else self.as_file(key, value) for key, value in job.items()}

    def add(self, **options: Any) -> Request:
        """Each name is the library's, with _ for -. An option of None is left out."""
        for name, value in options.items():
            if value is not None:
                self.options += name.replace("_", "-"), flag_text(value, name)
        return self

    def add_each(self, name: str, values: Any) -> Request:
        for value in several(values):
            self.add(**{name: value})
        return self

    def add_list(self, name: str, items: Any) -> Request:
        """`runs` or `candidates`: a file, what the file would hold, or only its list."""
        if items is not None and not isinstance(items, (str, os.PathLike)):
            whole = dict(items) if isinstance(items, Mapping) and name in items else {name: items}
            whole[name] = [self._with_files(item) for item in several(whole[name])]
            items = self.files.stand_in(f"<{name}>", json_text(whole))
        return self.add(**{name: items})

    def run(self, context: int, more_options: Sequence[str]) -> Result:
        job = allocated(
            library.meshplan_job_load(context, self.job_path and encode(self.job_path))
            if self.job_text is None
            else library.meshplan_job_parse_generated(encode(self.job_text), encode(JOB)))
        try:
            for key, value in self.settings:
                if library.meshplan_job_set(job, encode(key), encode(value),
                                            encode(SETTINGS)) != DONE:
                    raise InputError("has too many keys; expected the rest in the job", "settings")
            analysis = getattr(library, "meshplan_" + self.analysis)
            return Result(analysis(context, job, option_array([*self.options, *more_options])))
        finally:
            library.meshplan_job_free(job)


def mapping(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, (Mapping, Record)):
        raise InputError(f"cannot use a value of type {type(value).__name__}; expected a mapping "
                         "of keys to values", name)
    return value.to_dict() if isinstance(value, Record) else value
