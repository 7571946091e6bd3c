"""Makes a wheel that carries the libraries that it needs, with their licences, and prints its path.

usage: make_wheel.py BUILD_FOLDER

The wheel goes in BUILD_FOLDER/wheel. The tools and the objects are kept beside that for the next
run. The licences are those of Debian's packages.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def output(*words: object, tools: Path | None = None) -> str:
    """What a program prints, which is shown only if it fails. It finds `tools` on its path."""
    command = [str(word) for word in words]
    if tools:
        command = ["sh", "-c", 'PATH="$0/bin:$PATH" exec "$@"', str(tools), *command]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}{' '.join(map(str, words))}: exit {done.returncode}")
    return done.stdout


def pinned_environment(folder: Path, requirements: Path) -> Path:
    """A virtual environment with these packages, made again whenever a pin changes."""
    pins = folder / "pins"
    if not pins.exists() or pins.read_text() != requirements.read_text():
        print(f"installing {requirements.relative_to(ROOT)} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True, with_pip=True)
        output(folder / "bin/pip", "install", "--no-compile", "-r", requirements)
        pins.write_text(requirements.read_text())
    return folder


def debian_package(library: Path) -> str:
    """Of the system's library that auditwheel copied as this file, with a hash in its name."""
    name = re.sub(r"-[0-9a-f]{8}\.so", ".so", library.name)
    return output("dpkg-query", "--search", f"*/{name}").split(":")[0]


def add_licences(unpacked: Path) -> None:
    """Each carried library's notice and exact source, and the licences that the notices cite."""
    folder = next(unpacked.glob("*.dist-info")) / "licenses/libraries"
    folder.mkdir(parents=True)
    lines = ["The libraries in meshplan.libs are Debian's builds. Their notices are in this folder,"
             "\nand `apt-get source` fetches the source of each by the name in brackets.\n"]
    for library in sorted((unpacked / "meshplan.libs").iterdir()):
        package = debian_package(library)
        notice = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(notice)
        for cited in re.findall(rb"/usr/share/common-licenses/[\w.-]*\w", notice):
            shutil.copy(cited.decode(), folder)
        source = output("dpkg-query", "--show", "-f=${source:Package}=${source:Version}", package)
        lines.append(f"{library.name}: {package}.txt ({source})")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def make_wheel(build: Path) -> Path:
    tools = pinned_environment(build / "wheel-tools", HERE / "requirements.txt")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        output("pip", "wheel", "--no-build-isolation", "--no-deps", "-w", work / "plain",
               f"--config-settings=build-dir={build / 'wheel-objects'}", ROOT, tools=tools)
        output("auditwheel", "repair", "-w", work / "whole", *work.glob("plain/*"), tools=tools)
        output("wheel", "unpack", "-d", work / "unpacked", *work.glob("whole/*"), tools=tools)
        unpacked, = work.glob("unpacked/*")
        add_licences(unpacked)
        if (build / "wheel").exists():
            shutil.rmtree(build / "wheel")
        (build / "wheel").mkdir()
        output("wheel", "pack", "-d", build / "wheel", unpacked, tools=tools)
    return next(build.glob("wheel/*.whl"))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(make_wheel(Path(sys.argv[1]).resolve()))
