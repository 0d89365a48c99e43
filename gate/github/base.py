"""Read a file as the base branch has it. The checkout has only the pull request's own."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from gate.commands.base_branch import BaseCopy
from gate.core.errors import NoAnswer
from gate.core.judgement import OWN_FILES_LABEL
from gate.github.api import Cause, GitHub, GitHubError
from gate.github.context import Context, dig

_MOST_LINKS = 10
_LONGEST_LINK = 4096  # bytes


def has_base(context: Context) -> bool:
    return bool(context.pull_request or context.event == "merge_group")


def has_label(github: GitHub, context: Context) -> bool:
    """Say whether a maintainer has let the pull request be judged by its own files."""
    queued = re.search(r"/pr-(\d+)-\w+$", str(dig(context.payload, "merge_group", "head_ref")))
    number = queued[1] if queued else context.pull_request
    labels = dig(context.payload, "pull_request", "labels") or []
    if number:
        # A job that is run again gets its old event, and a merge queue's event has no labels.
        with suppress(GitHubError):
            labels = list(github.pages(f"/issues/{number}/labels"))
    return any(str(dig(label, "name")).lower() == OWN_FILES_LABEL for label in labels)


class BaseFiles:
    """The files of the base commit. No link in the checkout has a say in which one is read."""

    def __init__(self, github: GitHub, context: Context, working_directory: Path) -> None:
        self._github, self._context = github, context
        self._folder = context.workspace / working_directory

    def fetch(self, path: Path) -> BaseCopy:
        absolute = os.path.normpath(self._folder / path)
        name = Path(os.path.relpath(absolute, self._context.workspace)).as_posix()
        try:
            content = self._read(name)
            if content is None:
                self._github.send("GET", f"/git/commits/{self._commit}")  # a 404 can mean no access
            return BaseCopy(self._commit[:7], content)
        except GitHubError as error:
            advice = ": give the job `contents: read`" if error.may_be_access else ""
            message = f"the base branch's `{name}` could not be read: {error}{advice}"
            raise NoAnswer(message) from None

    @cached_property
    def _commit(self) -> str:
        return _base_commit(self._github, self._context)

    def _read(self, name: str) -> bytes | None:
        for _ in range(_MOST_LINKS):
            if name.split("/")[0] in ("", ".."):
                raise GitHubError("it leads out of the repository")
            content = None
            with _unless_missing():
                content = self._github.raw(self._address(name))
            # GitHub follows only a plain link to a file. Another gives a short text or a 404.
            if content is not None and (len(content) > _LONGEST_LINK or b"\n" in content.strip()):
                return content
            linked = self._through_link(name)
            if linked is None:
                return content
            name = linked
        raise GitHubError("its links go round in a circle")

    def _through_link(self, name: str) -> str | None:
        """Give the path with its first link replaced, or None if it holds no link."""
        parts = name.split("/")
        for end in range(1, len(parts) + 1):
            entry = None
            with _unless_missing():
                entry = self._github.send("GET", self._address("/".join(parts[:end])))
            if entry is None:
                return None
            if dig(entry, "type") == "symlink":
                target = str(dig(entry, "target"))
                return posixpath.normpath(
                    posixpath.join("", *parts[: end - 1], target, *parts[end:])
                )
        return None

    def _address(self, name: str) -> str:
        return f"/contents/{quote(name)}?ref={self._commit}"


@contextmanager
def _unless_missing() -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        if error.cause is not Cause.MISSING:
            raise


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
