"""Write the workflow that installs, builds and gates the project."""

import json
import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from gate.commands.options import DEFAULT_OUT
from gate.core.chat import JsonObject
from gate.suite.tools.mcp import is_address
from gate.system.commit import git

USUAL_CACHE = ".toolcall-cache"
_SET_UP_PYTHON = "actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0"
_SET_UP_NODE = "actions/setup-node@53b83947a5a98c8d113130e565377fae1a50d02f # v6.3.0"
_NODE_INSTALLS = {
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_ON_PATH = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'
_PYTHON_INSTALLS = {
    "uv.lock": "pip install uv && uv sync --locked",
    "poetry.lock": "pipx install poetry && POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
}
_PIP_INSTALLS = {
    "requirements.txt": "-r requirements.txt",
    "pyproject.toml": "-e .",
    "setup.py": "-e .",
}


@dataclass(frozen=True, slots=True)
class Repository:
    """Where the folder that `init` runs in stands. GitHub reads workflows only at the root."""

    root: Path
    folder: str  # from the root; empty for the root itself

    @classmethod
    def around_here(cls) -> "Repository":
        here = Path.cwd()
        root = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
        return cls(root, "" if root == here else here.relative_to(root).as_posix())

    @property
    def workflow_path(self) -> str:
        name = "-".join(["toolcall-gate", *re.findall(r"\w+", self.folder)])
        return Path(os.path.relpath(self.root / f".github/workflows/{name}.yml")).as_posix()

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}" if self.folder else name

    def nearest(self, names: Iterable[str]) -> Path | None:
        """Find one of these files here or further up, and give its path from the root."""
        here = Path(self.folder)
        paths = (folder / name for folder in (here, *here.parents) for name in names)
        return next((path for path in paths if (self.root / path).exists()), None)

    def text_of(self, path: Path | None) -> str:
        with suppress(OSError, ValueError):
            return (self.root / path).read_text("utf-8") if path else ""
        return ""


def workflow(
    repository: Repository,
    key_variable: str,
    steps: list[str],
    *,
    has_server: bool = False,
    branch: str = "",
) -> str:
    """With `steps` to install the project, the gate must run on the host, beside that."""
    environment = jinja2.Environment(
        "<%", "%>", "<<", ">>", trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["word"] = _word
    template = Path(__file__).with_name("workflow.yml.jinja").read_text("utf-8")
    # Two suites of one repository must share neither a name nor a cache.
    words = re.findall(r"\w+", repository.folder)
    return environment.from_string(template).render(
        action="org/toolcall-gate/host@v1" if steps else "org/toolcall-gate@v1",
        branch=branch or _default_branch(),
        cache=repository.path(USUAL_CACHE),
        cache_key="-".join([*words, "toolcall"]),
        folder=repository.folder,
        has_server=has_server,
        key_variable=key_variable,
        reports=repository.path(DEFAULT_OUT),
        steps=steps,
        title=f"Tool calls in {repository.folder}" if words else "Tool calls",
    )


def _default_branch() -> str:
    if known := git("symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
        return known.removeprefix("origin/")
    local = git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()
    return next((name for name in ("main", "master", "trunk") if name in local), "main")


def _word(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z.][\w./ -]*\w", text) else json.dumps(text)


def program_of(app: JsonObject) -> str:
    words = app.get("command") or app.get("start") or [app["python"]]
    return str(words[0])


def install_steps(repository: Repository, program: str) -> list[str]:
    """Guess from the project's files how it is installed. Empty if none of them tells."""
    return [*_python_steps(repository, program), *_node_steps(repository)]


def server_steps(repository: Repository, server: str) -> list[str]:
    if is_address(server):
        return ["# Start this pull request's MCP server here, at the address in the config."]
    program = shlex.split(server)[0]
    steps = install_steps(repository, program)
    if program in ("uv", "uvx") and not repository.nearest(["uv.lock"]):
        steps.append("- run: pipx install uv")
    return steps or ["# Install your MCP server here."]


def _python_steps(repository: Repository, program: str) -> list[str]:
    found = repository.nearest([*_PYTHON_INSTALLS, *_PIP_INSTALLS])
    if found is None:
        return []
    version, project = (
        repository.nearest([".python-version"]),
        repository.nearest(["pyproject.toml"]),
    )
    if not version and "requires-python" in repository.text_of(project):
        version = project
    steps = _set_up(_SET_UP_PYTHON, "python", version, '"3.12"')
    if found.name not in _PYTHON_INSTALLS and (lock := repository.nearest(_PYTHON_INSTALLS)):
        found = lock  # that of a workspace
    if found.name in _PYTHON_INSTALLS:
        install = _run(
            _PYTHON_INSTALLS[found.name],
            found.parent if found.name == "poetry.lock" else Path(repository.folder),
        )
        return [*steps, *install, *_run(_ON_PATH, found.parent)]
    command = f"pip install {_PIP_INSTALLS[found.name]}"
    if in_venv := re.fullmatch(r"([\w.][\w./-]*)/bin/[\w.-]+", program):
        venv = Path(os.path.relpath(repository.path(in_venv[1]), found.parent)).as_posix()
        command = f"python -m venv {venv} && {venv}/bin/{command}"
    return [*steps, *_run(command, found.parent)]


def _node_steps(repository: Repository) -> list[str]:
    package = repository.nearest(["package.json"])
    if package is None:
        return []
    version = repository.nearest([".nvmrc", ".node-version"])
    if not version and re.search(r'"engines"\s*:\s*\{[^}]*"node"', repository.text_of(package)):
        version = package
    steps = _set_up(_SET_UP_NODE, "node", version, "lts/*")
    lock = repository.nearest(_NODE_INSTALLS)
    steps += (
        _run(_NODE_INSTALLS[lock.name], lock.parent)
        if lock
        else _run("npm install", package.parent)
    )
    if lock and lock.name == "pnpm-lock.yaml":  # this builds the packages that it needs, too
        return [*steps, *_run('pnpm --filter "{.}..." run --if-present build', package.parent)]
    if re.search(r'"build"\s*:', repository.text_of(package)):
        manager = "yarn" if lock and lock.name == "yarn.lock" else "npm"
        steps += _run(f"{manager} run build", package.parent)
    return steps


def _set_up(action: str, language: str, version_file: Path | None, usual: str) -> list[str]:
    version = f"-file: {_word(version_file.as_posix())}" if version_file else f": {usual}"
    return [f"- uses: {action}", "  with:", f"    {language}-version{version}"]


def _run(command: str, folder: Path) -> list[str]:
    place = [f"  working-directory: {_word(folder.as_posix())}"] if folder.parts else []
    return [f"- run: {command}", *place]
