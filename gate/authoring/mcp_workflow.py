"""The workflow for an MCP server: `diff` on every pull request, and `run` where there is a key."""

import re
import shlex
from pathlib import Path

from gate.authoring import app_workflow
from gate.suite.sources.mcp_tools import is_address

_TEMPLATE = Path(__file__).with_name("workflow-mcp.yml")
_INSTALL_HERE = "# Install your MCP server here."
_KEY_JOB = re.compile(r"  # A job's `if`.*?\n\n", re.DOTALL)
_KEY_LINES = re.compile(r"^ +(needs: key|if: needs\.key|api-key:).*\n", re.MULTILINE)


def workflow(key_variable: str, server: str) -> str:
    """Write the workflow. A model that needs no key is asked on every pull request."""
    text = _TEMPLATE.read_text("utf-8")
    if key_variable:
        text = text.replace("MODEL_KEY", key_variable)
    else:
        text = _KEY_LINES.sub("", _KEY_JOB.sub("", text))
    return text.replace(_INSTALL_HERE, "\n      ".join(_install_steps(server)))


def _install_steps(server: str) -> list[str]:
    if is_address(server):
        return ["# Start this pull request's MCP server here, at the address in the config."]
    words = shlex.split(server)
    steps = app_workflow.install_steps({"command": words})
    if Path("package.json").exists():
        steps.append("- run: npm run build --if-present")
    if words[0] in ("uv", "uvx") and not Path("uv.lock").exists():
        steps.append("- run: pipx install uv")
    return steps or [_INSTALL_HERE]
