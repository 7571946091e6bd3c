"""Types into real shells on a terminal, presses Tab, and reads what the line became."""

import os
import pty
import re
import select
import shlex
import signal
from pathlib import Path

from tally import ROOT, Tally

PATIENCE_S = 60
SCRIPTS = shlex.quote(str(ROOT / "planner/cli/completion"))
SHELLS = {
    "bash --norc --noprofile -i": f"set -o emacs; source {SCRIPTS}/meshplan.bash",
    "zsh -f -i": f"bindkey -e; fpath=({SCRIPTS} $fpath); autoload -U compinit; compinit -u -D",
}

# What is typed after `meshplan`, and the words that it becomes.
CASES = [
    ("sw\t", ["sweep"]),
    ("--vers\t", ["--version"]),
    ("plan --glo\t8", ["plan", "--global-batch", "8"]),
    ("sweep --ov\t", ["sweep", "--over"]),
    ("plan --ov\t", ["plan", "--ov"]),
    ("plan --format mar\t", ["plan", "--format", "markdown"]),
    ("plan --format=mar\t", ["plan", "--format=markdown"]),
    ("plan --tp=8 --format=j\t--top", ["plan", "--tp=8", "--format=json", "--top"]),
    ("export --to torch\t", ["export", "--to", "torchtitan"]),
    ("import --from max\t", ["import", "--from", "maxtext"]),
    ("plan --model llama3-7\t", ["plan", "--model", "llama3-70b"]),
    ("plan --model gpt3\t", ["plan", "--model", "gpt3-175b"]),
    ("compare --cluster=dgx-h1\t", ["compare", "--cluster=dgx-h100"]),
    ("plan --global-batch '4M tokens' --software sg\t",
     ["plan", "--global-batch", "4M tokens", "--software", "sglang"]),
    ("show mixt\t", ["show", "mixtral-8x7b"]),
    ("collective red\t", ["collective", "reduce_scatter"]),
    ("plan --recompute none,se\t", ["plan", "--recompute", "none,selective"]),
    ("plan --set training.opt\tmu\t", ["plan", "--set", "training.optimizer=muon"]),
    ("plan jo\t", ["plan", "job one.yaml"]),
    ("plan job\\ o\t", ["plan", "job one.yaml"]),
    ("plan --model we\tco\t", ["plan", "--model", "weights/config.json"]),
    ("place --topology=to\t", ["place", "--topology=topology.conf"]),
    ("plan --devices to\t", ["plan", "--devices", "to"]),
]


def read_until(terminal: int, pattern: str) -> str:
    """The pattern's first group, once the shell has printed it."""
    seen = ""
    while not (found := re.search(pattern, seen)):
        if not select.select([terminal], [], [], PATIENCE_S)[0]:
            raise RuntimeError(f"the shell stopped after printing {seen!r}")
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found[1]


def check_shell(tally: Tally, command: str, build: Path, folder: Path) -> None:
    words = command.split()
    child, terminal = pty.fork()
    if child == 0:
        try:
            os.chdir(folder)
            os.execvpe(words[0], words, {"PATH": f"{build}:{os.environ['PATH']}", "TERM": "dumb",
                                         "HOME": str(folder), "INPUTRC": os.devnull})
        finally:
            os._exit(127)
    try:
        show = "show() { shift; printf '<%s>' \"$@\"; echo; }"
        os.write(terminal, f"{SHELLS[command]}; {show}; PS1=ready$((6 * 7))\n".encode())
        read_until(terminal, "(ready42)")
        for typed, expected in CASES:
            # Ctrl-A goes to the start of the line, to hand its words to show().
            os.write(terminal, f"meshplan {typed}\x01show \n".encode())
            line = read_until(terminal, r"(<[^\r\n]*>)\r\n(?s:.*)ready42")
            tally.equal(f"{words[0]} completes {typed!r}", re.findall("<(.*?)>", line), expected)
    except OSError as error:
        tally.check(f"{words[0]} runs", False, error)
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(terminal)


def check_shells(tally: Tally, build: Path, folder: Path) -> None:
    (folder / "weights").mkdir()
    for name in ("job one.yaml", "topology.conf", "weights/config.json"):
        (folder / name).touch()
    for command in SHELLS:
        check_shell(tally, command, build, folder)
