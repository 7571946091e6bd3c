"""Plans how to lay a model's training or serving out on a cluster.

    report = meshplan.plan({"model": "llama3-70b", "cluster": "dgx-h100", "devices": 256,
                            "training": {"sequence": 8192, "global_batch": 512}}, top=5)
    report.plans[0].step_s

Each function is a command of the `meshplan` program, and gives the same answer.
"""

from ._analyses import (calibrate, check, collective, compare, evaluate, export, import_job, place,
                        plan, presets, show, sweep, tune)
from ._errors import Error, InputError, NoFitError, PlanWarning
from ._library import VERSION
from ._records import Plan, Record
from ._reports import Calibration, PlanReport, Report, TuneReport
from ._values import Job

__version__: str = VERSION
__all__ = ["Calibration", "Error", "InputError", "Job", "NoFitError", "Plan", "PlanReport",
           "PlanWarning", "Record", "Report", "TuneReport", "calibrate", "check", "collective",
           "compare", "evaluate", "export", "import_job", "place", "plan", "presets", "show",
           "sweep", "tune"]
