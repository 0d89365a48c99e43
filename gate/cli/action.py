"""The container's entry point: the Action's inputs as a command line."""

import os
import sys

from gate.cli import invoke, prepare_process
from gate.cli.flags import SHARED

if __name__ == "__main__":
    prepare_process()
    given = {name: os.environ.get(f"INPUT_{name.upper()}") for name in SHARED}
    sys.exit(invoke(sys.argv[1:] or ["run", *(f"--{k}={v}" for k, v in given.items() if v)]))
