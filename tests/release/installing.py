"""`cmake --install` into a temporary prefix, and the Debian package, unpacked."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from tally import SMALL, Tally, output

FILES = ["bin/meshplan", "include/meshplan.h", "share/bash-completion/completions/meshplan",
         "share/meshplan/schemas/job.schema.json", "share/meshplan/schemas/report.schema.json",
         "share/doc/meshplan/README.md", "share/doc/meshplan/LICENSE",
         "share/doc/meshplan/docs/inputs.md", "share/doc/meshplan/docs/examples/dense.yaml"]


def check_library(tally: Tally, name: str, prefix: Path, folder: Path) -> None:
    """Builds the first example of the manual's page on the library, as C and as C++."""
    library, = prefix.rglob("libmeshplan.so.0")
    symbols = output("nm", "-D", "--defined-only", "--format=just-symbols", library, folder=folder)
    header = (prefix / "include/meshplan.h").read_text()
    declared = re.findall(r"^(?!typedef)\w.*?\b(meshplan_\w+)[(;]", header, re.MULTILINE)
    tally.equal(f"{name}'s library exports what its header declares", sorted(symbols.split()),
                sorted(declared))
    page = (prefix / "share/doc/meshplan/docs/library.md").read_text()
    (folder / "example.c").write_text(page.split("```c\n")[1].split("```")[0])
    flags = shlex.split(output("env", f"PKG_CONFIG_PATH={library.parent / 'pkgconfig'}",
                               "pkg-config", "--cflags", "--libs", "meshplan", folder=folder))
    expected = json.loads(output(prefix / "bin/meshplan", "plan", *SMALL.split(), "--top", "3",
                                 "--format", "json", folder=folder))
    for compiler in (["cc", "-std=c99"], ["c++", "-x", "c++"]):
        output(*compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", "example.c", *flags,
               folder=folder)
        report = json.loads(output("env", "-i", f"LD_LIBRARY_PATH={library.parent}", "./a.out",
                                   folder=folder))
        tally.equal(f"with {name}, {compiler[0]} builds a program that plans as meshplan does",
                    report["plans"], expected["plans"])


def check_tree(tally: Tally, name: str, prefix: Path, more: list[str], elsewhere: Path) -> None:
    for file in FILES + more:
        tally.check(f"{name} has {file}", (prefix / file).is_file())
    built = sorted(path.name for path in prefix.rglob("*") if path.suffix in (".h", ".a", ".so"))
    tally.equal(f"{name} has no internal headers or libraries", built,
                ["libmeshplan.so", "meshplan.h"])
    elsewhere.mkdir()
    check_library(tally, name, prefix, elsewhere)
    example = prefix / "share/doc/meshplan/docs/examples/hugging-face.yaml"
    for job in (SMALL.split(), [str(example)]):
        report = json.loads(output("env", "-i", prefix / "bin/meshplan", "plan", *job,
                                   "--format", "json", folder=elsewhere))
        tally.check(f"{name} plans {job[-1]} from another folder",
                    report["plans"][0]["fits"] and report["search"]["optimal"])


def check_manual(tally: Tally, program: Path, page: Path) -> None:
    shown = subprocess.run(["man", "--warnings=w", "-l", str(page)], capture_output=True, text=True,
                           env={**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}, check=False)
    tally.equal("the manual has no warnings", (shown.returncode, shown.stderr), (0, ""))
    tally.equal("the manual fits 80 columns",
                [line for line in shown.stdout.splitlines() if len(line) > 80], [])
    words = set(re.findall(r"[\w-]+", shown.stdout))
    overview = output(program, "--help", folder=page.parent)
    commands = re.findall(r"^  (\w+)  ", overview, re.MULTILINE)
    tally.check("the help lists the commands", "plan" in commands and "show" in commands, commands)
    for command in commands:
        text = output(program, command, "--help", folder=page.parent)
        flags = set(re.findall(r"^  (-[\w-]+)", text, re.MULTILINE))
        tally.equal(f"the manual has {command} and its flags", (flags | {command}) - words, set())


def check_install(tally: Tally, build: Path, folder: Path) -> None:
    prefix = folder / "a prefix"
    output("env", "-u", "DESTDIR", "cmake", "--install", build, "--prefix", prefix, folder=folder)
    page = "share/man/man1/meshplan.1"
    check_tree(tally, "the prefix", prefix, [page, "share/zsh/site-functions/_meshplan"],
               folder / "elsewhere")
    check_manual(tally, prefix / "bin/meshplan", prefix / page)


def check_package(tally: Tally, build: Path, folder: Path) -> None:
    output("sh", "-c", 'umask 077 && cpack --config "$0" -B .', build / "CPackConfig.cmake",
           folder=folder)
    package, = folder.glob("meshplan_*.deb")

    def field(name: str) -> str:
        return output("dpkg-deb", "--field", package, name, folder=folder).strip()

    depends = field("Depends")
    for library in ("libc6", "libglpk", "libjansson", "libyaml"):
        tally.check(f"the package depends on {library}",
                    bool(re.search(rf"(^|, ){library}", depends)), depends)
    tally.check("it depends on nothing for building or testing",
                not re.search("-dev|criterion|python", depends), depends)
    tally.check("it has a maintainer", bool(field("Maintainer")))
    listing = output("dpkg-deb", "--contents", package, folder=folder).splitlines()
    usual = r"(drwxr-xr-x|lrwxrwxrwx|-rwxr-xr-x|-rw-r--r--) root/root .* \./(usr/.*)?$"
    tally.equal("its files are root's, readable and under /usr",
                [line for line in listing if not re.match(usual, line)], [])
    output("dpkg-deb", "--extract", package, "root", folder=folder)
    prefix = folder / "root/usr"
    check_tree(tally, "the package", prefix,
               ["share/man/man1/meshplan.1.gz", "share/zsh/vendor-completions/_meshplan",
                "share/doc/meshplan/copyright"], folder / "elsewhere")
    tally.equal("its version is the program's", f"meshplan {field('Version')}\n",
                output(prefix / "bin/meshplan", "--version", folder=folder))
