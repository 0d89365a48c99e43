"""Run the gate from the Action's own checkout, with the job's variables as the user left them."""

import os
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.platform != "win32":
        # The step put our Python's libraries first. The user's Python must not load them.
        _, separator, users_path = os.environ.pop("LD_LIBRARY_PATH", "").partition(":")
        if separator:
            os.environ["LD_LIBRARY_PATH"] = users_path
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    runpy.run_module("gate.cli.action", run_name="__main__", alter_sys=True)
