"""Python imports this as it starts, since the gate puts this folder on PYTHONPATH."""

import importlib
import json
import os
import sys


def _hand_on() -> None:
    """Leave the path as it would have been, and run the sitecustomize that this one hides."""
    here = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    this = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    try:
        if settings := json.loads(os.environ.get("TOOLCALL_GATE_PRELOAD", "null")):
            importlib.import_module("toolcall_gate_redirect").start(settings)
            if settings["stand_ins"]:
                importlib.import_module("toolcall_gate_stand_ins").start()
    finally:
        _hand_on()
