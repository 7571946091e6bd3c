"""The wheel that the tests run in, and an install from the source."""
# mypy: allow-untyped-decorators

import json
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import meshplan
import pytest
from support import ROOT, SMALL, command, command_json, output

CARRIED = ("libglpk", "libyaml", "libjansson", "libgmp")
PLANS = "import json, meshplan, sys; print(meshplan.plan(json.load(sys.stdin)).render('json'))"


def test_the_wheel_loads_only_its_own_libraries() -> None:
    maps = output(sys.executable, "-Ic", PLANS + "; print(open('/proc/self/maps').read())",
                  job=SMALL)
    package = Path(meshplan.__file__).parent
    assert ROOT not in package.parents
    linked = output("ldd", package / "native/meshplan")
    for text in (maps, linked):
        for name in CARRIED:
            folders = {Path(path).resolve().parent for path in re.findall(rf"/\S*/{name}\S*", text)}
            assert folders == {package.with_name("meshplan.libs").resolve()}


def test_the_wheel_holds_the_package_its_libraries_and_their_notices() -> None:
    path = Path(os.environ["MESHPLAN_WHEEL"])
    version = command("--version").split()[1]
    assert meshplan.__version__ == version
    assert path.name.startswith(f"meshplan-{version}-py3-none-manylinux")
    with zipfile.ZipFile(path) as wheel:
        names = [name for name in wheel.namelist() if not name.endswith("/")]
        licences = f"meshplan-{version}.dist-info/licenses/"
        listed = wheel.read(licences + "libraries/README.txt").decode()
    assert ({name.split("/")[0] for name in names}
            == {"meshplan", "meshplan.libs", f"meshplan-{version}.dist-info"})
    assert ({name for name in names if name.startswith("meshplan/") and not name.endswith(".py")}
            == {"meshplan/py.typed", "meshplan/native/meshplan", "meshplan/native/libmeshplan.so"})
    notices = dict(re.findall(r"^(\S+): (\S+\.txt)", listed, re.MULTILINE))
    assert set(notices) == {Path(name).name for name in names if name.startswith("meshplan.libs/")}
    assert {licences + "LICENSE", *(f"{licences}libraries/{name}" for name in notices.values())
            } <= set(names)


@pytest.mark.parametrize("program", [[Path(sys.executable).with_name("meshplan")],
                                     [sys.executable, "-m", "meshplan"]])
def test_the_command_comes_too(program: list[object]) -> None:
    assert output(*program, "plan", "-", job=SMALL) == command("plan", "-", job=SMALL)
    output(*program, "plan", "--devices=0", statuses=(2,))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory: pytest.TempPathFactory) -> str:
    """Of a repository with the files as they now are, committed or not."""
    folder = tmp_path_factory.mktemp("source") / "meshplan"
    shutil.copytree(ROOT, folder, ignore=lambda inside, names: [
        name for name in names if Path(inside) == ROOT and name.startswith(("build", ".git"))])
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        output("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com",
               *words)
    return f"git+{folder.as_uri()}"


def install(url: str, environment: Path, setting: str) -> "subprocess.CompletedProcess[str]":
    venv.create(environment, symlinks=True)
    return subprocess.run([sys.executable, "-m", "pip", "--python", str(environment / "bin/python"),
                           "install", f"--config-settings={setting}", url],
                          text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def test_an_install_from_git_plans(git_url: str, tmp_path: Path) -> None:
    done = install(git_url, tmp_path, "cmake.build-type=None")  # not optimised, to save time
    assert done.returncode == 0, done.stdout
    expected = command_json("plan", "-", job=SMALL)
    assert json.loads(output(tmp_path / "bin/python", "-Ic", PLANS, job=SMALL)) == expected
    assert json.loads(output(tmp_path / "bin/meshplan", "plan", "-", "--format=json",
                             job=SMALL)) == expected


def test_missing_libraries_are_named(git_url: str, tmp_path: Path) -> None:
    done = install(git_url, tmp_path, "cmake.define.CMAKE_IGNORE_PATH=/usr/include")
    assert done.returncode != 0
    for package in ("libglpk-dev", "libyaml-dev", "libjansson-dev", "zlib1g-dev"):
        assert package in done.stdout
