"""Write the workflow that installs and gates the project."""

import re
import shlex
from pathlib import Path

from gate.core.chat import JsonObject
from gate.suite.tools.mcp import is_address

_SET_UP_PYTHON = [
    "- uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0",
    "  with:",
    '    python-version: "3.12"',
]
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}
_PIP_INSTALLS = {
    "requirements.txt": "-r requirements.txt",
    "pyproject.toml": "-e .",
    "setup.py": "-e .",
}
_ON_PATH = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'


def install_steps(app: JsonObject) -> list[str]:
    """Guess from the files in this folder how the app is installed. Empty if none of them tells."""
    steps = []
    if commands := _python_commands(program_of(app)):
        steps += [*_SET_UP_PYTHON, *map(_run, commands)]
    if node := _first_present(_NODE_INSTALLS):
        steps.append(_run(node))
    return steps


def program_of(app: JsonObject) -> str:
    words = app.get("command") or app.get("start") or [app["python"]]
    return str(words[0])


def with_app(workflow: str, steps: list[str]) -> str:
    lines = steps or ["# Install your app here."]
    action = "      - uses: org/toolcall-gate@v1\n"
    host = "".join(f"      {line}\n" for line in [*lines, "- uses: org/toolcall-gate/host@v1"])
    return workflow.replace(action, host)


def _python_commands(program: str) -> list[str]:
    if Path("uv.lock").exists():
        return ["pip install uv && uv sync --locked", _ON_PATH]
    if Path("poetry.lock").exists():
        return ["pipx install poetry && POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install", _ON_PATH]
    wanted = _first_present(_PIP_INSTALLS)
    if not wanted:
        return []
    in_venv = re.fullmatch(r"([\w.][\w./-]*)/bin/[\w.-]+", program)
    if in_venv is None:
        return [f"pip install {wanted}"]
    folder = in_venv[1]
    return [f"python -m venv {folder} && {folder}/bin/pip install {wanted}"]


def _first_present(by_file: dict[str, str]) -> str | None:
    return next((value for name, value in by_file.items() if Path(name).exists()), None)


def _run(command: str) -> str:
    return f"- run: {command}"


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
    steps = install_steps({"command": words})
    if Path("package.json").exists():
        steps.append("- run: npm run build --if-present")
    if words[0] in ("uv", "uvx") and not Path("uv.lock").exists():
        steps.append("- run: pipx install uv")
    return steps or [_INSTALL_HERE]
