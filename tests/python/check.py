"""Makes the wheel, installs it in a new environment outside the checkout, and runs the tests there.

usage: check.py BUILD_FOLDER PROGRAM [PYTEST'S ARGUMENTS]

PROGRAM is the `meshplan` of an ordinary build, whose answers the package must equal.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "planner/packaging"))

from make_wheel import make_wheel, output, pinned_environment  # noqa: E402


def packages_of(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))


def main(build: Path, program: Path, arguments: list[str]) -> int:
    wheel = make_wheel(build)
    tools = pinned_environment(build / "python-tools", HERE / "requirements.txt")
    with tempfile.TemporaryDirectory(prefix="meshplan-python-") as name:
        environment = Path(name, "env")
        venv.create(environment, symlinks=True)
        python = environment / "bin/python"
        output(tools / "bin/pip", "--python", python, "install", "--no-index", wheel)
        (packages_of(environment) / "tools.pth").write_text(str(packages_of(tools)))
        variables = {"MESHPLAN_PROGRAM": str(program), "MESHPLAN_WHEEL": str(wheel),
                     "PYTHONPYCACHEPREFIX": str(tools / "bytecode"),
                     "MPLCONFIGDIR": str(tools / "matplotlib"), "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.run([str(python), "-m", "pytest", "-q", "-p", "no:cacheprovider",
                               f"--basetemp={name}/tests", str(HERE), *arguments],
                              cwd=name, env={**os.environ, **variables}).returncode


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:]))
