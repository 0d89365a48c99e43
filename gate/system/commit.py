"""Find the commit that a run tests."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from gate.core.response import text_of

# GitLab's merge request comes first: its pipeline may run on a trial merge.
_VARIABLES = ("GITHUB_SHA", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", "CI_COMMIT_SHA")
_HASH = re.compile("[0-9a-f]{7,64}")


def current_commit() -> str:
    """Return the commit as its author knows it, or nothing if neither CI nor git can tell."""
    for commit in (_head_of_pull_request(), *(os.environ.get(name, "") for name in _VARIABLES)):
        if _HASH.fullmatch(commit):
            return commit
    return _checked_out()


def _head_of_pull_request() -> str:
    with suppress(OSError, ValueError, KeyError, TypeError):
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return str(event["pull_request"]["head"]["sha"])
    return ""


def _checked_out() -> str:
    commit = git("rev-parse", "--verify", "--quiet", "HEAD")
    return commit if _HASH.fullmatch(commit) else ""


def git(*words: str) -> str:
    """Give what git prints, which is nothing if it fails or is not there."""
    try:
        done = subprocess.run(["git", *words], stdin=subprocess.DEVNULL, capture_output=True)
    except OSError:
        return ""
    return text_of(done.stdout).strip()
