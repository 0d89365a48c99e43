"""A project whose target is the small application in shop_app.py."""

import shutil
import sys

from gate.testing import call, text
from support import ROOT, lookups, right

COMMAND = {"command": [sys.executable, "-S", "shop.py", "{{prompt}}"]}
WAYS = {
    "command": COMMAND,
    "entry": {"entry": "shop:answer"},
    "start": {
        "start": [sys.executable, "-S", "shop.py", "--port", "${PORT}"],
        "url": "/chat",
        "body": {"message": "{{prompt}}"},
    },
}
HAND_OFF = {"run_tools": ["transfer_to_*"]}
REFUNDS = {"id": "back", "prompt": "A-1", "expect": {"tool": "refund", "arguments": {"id": "A-1"}}}


def shop(project, cases=None, script=right, app=COMMAND, target=None, more="", **config):
    source = (ROOT / "tests" / "shop_app.py").read_text()
    project.write("shop.py", source.replace("# MORE", more))
    target = {"base_url": project.model.url, "retries": 0, "app": app, **(target or {})}
    cases = lookups(2) if cases is None else cases
    project.write("toolcall-gate.yaml", {"targets": {"bot": target}, "cases": cases, **config})
    project.model.play(script)
    return project


def edit(project, old, new):
    source = (project.folder / "shop.py").read_text()
    assert old in source
    project.write("shop.py", source.replace(old, new))
    # Python takes a file of the same size, from the same second, for unchanged.
    shutil.rmtree(project.folder / "__pycache__", ignore_errors=True)


def noted(project, name):
    path = project.folder / name
    return path.read_text().splitlines() if path.exists() else []


def broken_by(words, otherwise=right):
    return lambda request: text("No.") if words in request.text else otherwise(request)


def hands_off(request):
    if "refund" in request.tools:
        return call("refund", {"id": request.prompt})
    return call("transfer_to_billing")
