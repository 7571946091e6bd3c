"""Makes the one file that is the page, and the archive of its source.

usage: assemble.py WASM_BUILD LIBRARY_SOURCES OUTPUT_FOLDER
"""

import base64
import gzip
import hashlib
import html
import json
import re
import subprocess
import sys
import tarfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "planner/web/page"
EXAMPLES = ROOT / "docs/examples"
STYLES = [ROOT / "planner/report/html/page.css", ROOT / "planner/report/html/picture.css",
          PAGE / "planner.css"]
PROJECT = ["CMakeLists.txt", "LICENSE", "README.md", "dev", "pyproject.toml", "costmodel", "docs",
           "inputs", "planner", "solver", "tests"]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def bundle_script() -> str:
    return subprocess.run(
        ["esbuild", str(PAGE / "main.js"), "--bundle", "--minify", "--target=es2020",
         "--log-level=warning"], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def list_examples() -> list[dict[str, object]]:
    tuning = EXAMPLES / "tuning"
    logs = {log.name: read(log) for log in sorted(tuning.glob("*.log"))}
    examples: list[dict[str, object]] = [
        {"name": job.stem, "job": read(job), "logs": {}} for job in sorted(EXAMPLES.glob("*.yaml"))]
    return examples + [{"name": "tuning", "job": read(tuning / "job.yaml"), "logs": logs}]


def gather_assets(build: Path) -> str:
    """As JSON without a "<", which could end its element."""
    wasm = gzip.compress((build / "library.wasm").read_bytes(), mtime=0)
    parts = [path for path in sorted([*EXAMPLES.glob("*"), *(EXAMPLES / "parts").rglob("*")])
             if path.suffix in (".yaml", ".json")]
    return json.dumps({
        "wasm": base64.b64encode(wasm).decode(),
        "worker": read(build / "library.js") + read(PAGE / "worker.js"),
        "schema": json.loads(read(ROOT / "docs/schemas/job.schema.json")),
        "examples": list_examples(),
        "parts": {path.relative_to(EXAMPLES).as_posix(): read(path) for path in parts},
    }, separators=(",", ":")).replace("<", "\\u003c")


def gather_licences(sources: Path) -> str:
    texts = {"libyaml": sources / "libyaml/License", "Jansson": sources / "jansson/LICENSE",
             "zlib": sources / "zlib/LICENSE",
             "yaml, for JavaScript": Path("/usr/share/doc/node-yaml/copyright"),
             "musl; and on the same terms, the Emscripten authors' runtime":
             Path("/usr/share/emscripten/system/lib/libc/musl/COPYRIGHT"),
             "meshplan and GLPK": ROOT / "LICENSE"}
    return "\n\n".join(f"==== {name} ====\n\n{read(path)}" for name, path in texts.items())


def write_page(build: Path, sources: Path, path: Path) -> None:
    script = bundle_script()
    digest = hashlib.sha256(script.encode()).digest()
    version = re.findall(r"project\(meshplan VERSION (\S+)", read(ROOT / "CMakeLists.txt"))[0]
    fills: dict[str, str] = {
        "STYLE": "\n".join(map(read, STYLES)), "SCRIPT": script, "ASSETS": gather_assets(build),
        "SCRIPT_HASH": "sha256-" + base64.b64encode(digest).decode(),
        "LICENCES": html.escape(gather_licences(sources)), "VERSION": version,
    }
    page = re.sub(r"@([A-Z_]+)@", lambda found: fills[found[1]], read(PAGE / "index.html"))
    partial = path.with_suffix(".partial")
    partial.write_text(page, encoding="utf-8")
    partial.replace(path)


def write_source(sources: Path, path: Path) -> None:
    """The GPL asks that whoever is given the page can have this too."""
    def wanted(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if entry.name.endswith(("__pycache__", ".mypy_cache", ".pdf")) else entry

    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        for name in PROJECT:
            archive.add(ROOT / name, f"meshplan/{name}", filter=wanted)
        archive.add(sources, f"meshplan/build/{sources.name}", filter=wanted)
        archive.add("/usr/share/nodejs/yaml", f"meshplan/build/{sources.name}/yaml", filter=wanted)


def main() -> None:
    build, sources, folder = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    write_page(build, sources, folder / "index.html")
    write_source(sources, folder / "source.tar.gz")


if __name__ == "__main__":
    main()
