"""The job's event, repository and commit, read from the runner's environment."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gate.core.chat import Json


def dig(value: Json, *keys: str) -> Json:
    """Follow keys into nested objects, and return None if one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


@dataclass(frozen=True, slots=True)
class Context:
    event: str
    payload: Json
    repository: str
    sha: str
    api_url: str
    run_url: str
    workspace: Path

    @property
    def pull_request(self) -> int | None:
        number = dig(self.payload, "pull_request", "number")
        return number if isinstance(number, int) else None

    @property
    def commit(self) -> str:
        """The commit as its author knows it. On a pull request, `sha` is GitHub's trial merge."""
        return str(dig(self.payload, "pull_request", "head", "sha") or self.sha)

    @property
    def is_fork(self) -> bool:
        head = dig(self.payload, "pull_request", "head")
        if self.event != "pull_request" or not head or "repo" not in head:
            return False
        return bool(dig(head, "repo", "full_name") != self.repository)

    @property
    def is_default_branch(self) -> bool:
        default = f"refs/heads/{dig(self.payload, 'repository', 'default_branch')}"
        return self.event == "schedule" or dig(self.payload, "ref") == default

    @property
    def is_nightly(self) -> bool:
        """Whether the run was scheduled, or started by hand on the default branch."""
        return self.is_default_branch and self.event in ("schedule", "workflow_dispatch")

    @property
    def why_no_secrets(self) -> str:
        if self.is_fork:
            return (
                "this pull request is from a fork, and GitHub gives a fork no secrets: "
                "a maintainer can run the gate from a branch of this repository"
            )
        if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
            return (
                "Dependabot started this run, and it sees only Dependabot secrets: "
                "add the key under Settings, Secrets and variables, Dependabot"
            )
        return ""


def read_context() -> Context:
    def variable(name: str) -> str:
        return os.environ.get(f"GITHUB_{name}", "")

    payload = None
    with suppress(OSError, ValueError):
        payload = json.loads(Path(variable("EVENT_PATH")).read_bytes())
    where = (variable("SERVER_URL").rstrip("/"), variable("REPOSITORY"), variable("RUN_ID"))
    return Context(
        event=variable("EVENT_NAME"),
        payload=payload,
        repository=variable("REPOSITORY"),
        sha=variable("SHA"),
        api_url=variable("API_URL").rstrip("/"),
        run_url="{}/{}/actions/runs/{}".format(*where) if all(where) else "",
        workspace=Path(variable("WORKSPACE") or ".").resolve(),
    )
