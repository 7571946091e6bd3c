"""The `meshplan` command: the program that is installed beside the library."""

import os
import sys

from ._library import NATIVE_FOLDER


def main() -> None:
    os.environ["LD_ORIGIN_PATH"] = NATIVE_FOLDER  # finds the libraries where /proc is not mounted
    os.execv(os.path.join(NATIVE_FOLDER, "meshplan"), ["meshplan", *sys.argv[1:]])


if __name__ == "__main__":
    main()
