"""Read a file as the base branch has it. The checkout has only the pull request's own."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from gate.core.errors import NoAnswer
from gate.github.api import Cause, GitHub, GitHubError
from gate.github.context import Context, dig
from gate.pipeline.base_branch import BaseCopy


def has_base(context: Context) -> bool:
    return bool(context.pull_request or context.event == "merge_group")


def fetch(github: GitHub, context: Context, path: Path) -> BaseCopy:
    name = path.resolve().relative_to(context.workspace).as_posix()
    try:
        commit = _base_commit(github, context)
        try:
            return BaseCopy(commit[:7], github.raw(f"/contents/{quote(name)}?ref={commit}"))
        except GitHubError as error:
            if error.cause is not Cause.MISSING:
                raise
        github.send("GET", f"/git/commits/{commit}")  # a 404 can also mean no access
        return BaseCopy(commit[:7], None)
    except GitHubError as error:
        advice = ": give the job `contents: read`" if error.may_be_access else ""
        raise NoAnswer(f"the base branch's baseline could not be read: {error}{advice}") from None


def _base_commit(github: GitHub, context: Context) -> str:
    if context.event == "pull_request":
        # The event's own base.sha can lag behind what was merged for this run.
        with suppress(GitHubError):
            parents = dig(github.send("GET", f"/git/commits/{context.sha}"), "parents")
            if isinstance(parents, list) and len(parents) == 2:
                return str(dig(parents[0], "sha"))
    for keys in (("merge_group", "base_sha"), ("pull_request", "base", "sha")):
        if commit := dig(context.payload, *keys):
            return str(commit)
    raise GitHubError("the event names no base commit")
