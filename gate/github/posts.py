"""The one comment on a pull request, and the one tracking issue, that belong to a key."""

from urllib.parse import quote

from gate.core.chat import Json, JsonObject
from gate.github.api import Cause, GitHub, GitHubError
from gate.github.context import Context, dig


def pull_requests(github: GitHub, context: Context) -> list[int]:
    if context.pull_request:
        return [context.pull_request]
    if context.event not in ("push", "workflow_dispatch") or context.is_nightly or not context.sha:
        return []
    pulls = github.pages(f"/commits/{context.sha}/pulls")
    return [pull["number"] for pull in pulls if dig(pull, "state") == "open"]


class Posts:
    def __init__(self, github: GitHub, key: str) -> None:
        self._github = github
        self._marker = f"<!-- toolcall-gate:{quote(key).replace('--', '-%2D')} -->"

    def comment(self, number: int, text: str, *, only_update: bool) -> None:
        path, body = f"/issues/{number}/comments", {"body": f"{self._marker}\n{text}"}
        own = self._find(path) if only_update else self._find_or_create(path, path, body)
        if own:
            self._github.send("PATCH", f"/issues/comments/{own['id']}", body)

    def report_failure(self, title: str, text: str) -> None:
        issue = {"title": title, "body": f"{self._marker}\n{text}"}
        if own := self._find_or_create("/issues?state=open", "/issues", issue):
            self._github.send("PATCH", f"/issues/{own['number']}", {"body": issue["body"]})

    def report_recovery(self, text: str) -> None:
        if own := self._find("/issues?state=open"):
            path = f"/issues/{own['number']}"
            self._github.send("PATCH", path, {"state": "closed", "state_reason": "completed"})
            self._github.send("POST", f"{path}/comments", {"body": text})

    def _find(self, listing: str) -> Json:
        # Both tests matter: a person may quote the marker, and other workflows share the author.
        ours = (
            post
            for post in self._github.pages(listing)
            if str(dig(post, "body")).startswith(self._marker)
            and "pull_request" not in post
            and dig(post, "user", "login") == self._github.login
        )
        return next(ours, None)

    def _find_or_create(self, listing: str, path: str, post: JsonObject) -> Json:
        """Return our existing post. If there is none, create it and return None."""
        for is_last_try in (False, True):
            if own := self._find(listing):
                return own
            try:
                self._github.send("POST", path, post)
                break
            except GitHubError as error:
                if is_last_try or error.cause is not Cause.OUTAGE:
                    raise
        return None
