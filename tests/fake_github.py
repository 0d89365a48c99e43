"""Enough of GitHub's API, on loopback and under an Enterprise path, to hold the Action to it."""

import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from gate.system.loopback import Handler, LoopbackServer
from gate.testing import http_error

BOT = "github-actions[bot]"
DENIED = http_error(403, {"message": "Resource not accessible by integration"})
PULL = {
    "number": 7,
    "base": {"sha": "stale"},
    "head": {"sha": "c0ffee1234", "repo": {"full_name": "o/r"}},
}


class FakeGitHub(LoopbackServer):
    def __init__(self):
        self.comments, self.issues, self.requests = [], [], []
        self.files, self.failures, self.login = {}, {}, BOT
        self.links, self.labels = {}, []
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v3"

    def variables(self, event="pull_request"):
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": "https://git.example",
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_SHA": "merge",
            "GITHUB_RUN_ID": "9",
            "INPUT_GITHUB-TOKEN": "the-token",
        }

    def add(self, posts, body, login):
        number = len(posts) + 1
        user = login and {"login": login}
        posts.append({"id": number, "number": number, "state": "open", "user": user, **body})
        return posts[-1]

    def answer(self, method, path, query, body, accept):
        if path == "/api/v3/user":
            return DENIED if "[bot]" in self.login else {"login": self.login}
        if path == "/api/graphql":
            return {"data": {"viewer": {"login": self.login}}}
        path = path.removeprefix("/api/v3/repos/o/r")
        posts = self.comments if "comments" in path else self.issues
        if len(body.get("body", "")) > 65_536:
            return http_error(422, {"message": "Body is too long"})
        if re.fullmatch(r"/issues(/\d+/comments)?", path):
            if method == "POST":
                return self.add(posts, body, self.login)
            page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
            listed = [post for post in posts if post["state"] == "open"]
            link = f'<{self.url}/repos/o/r{path}?per_page={size}&page={page + 1}>; rel="next"'
            more = {"link": link} if page * size < len(listed) else {}
            return http_error(200, listed[(page - 1) * size : page * size], more)
        if path == "/issues/7/labels":
            return [{"name": name} for name in self.labels]
        if method == "PATCH":
            posts[int(path.rpartition("/")[2]) - 1].update(body)
            return {}
        if path == "/commits/merge/pulls":
            return [{"number": 6, "state": "closed"}, {"number": 7, "state": "open"}]
        if path in ("/git/commits/merge", "/git/commits/base"):
            return {"parents": [{"sha": "base"}, {"sha": "c0ffee1234"}]}
        link = self.links.get(path.removeprefix("/contents/"))
        if query.get("ref") == "base" and link:
            described = {"type": "symlink", "target": link}
            return http_error(200, link.encode()) if "raw" in accept else described
        if query.get("ref") == "base" and (file := self.files.get(path.removeprefix("/contents/"))):
            return http_error(200, file) if "raw" in accept else {"content": ""}
        return http_error(404, {"message": "Not Found"})


class _Handler(Handler):
    def do_GET(self):
        github, url = self.server, urlsplit(self.path)
        body = json.loads(self.read_body() or "{}")
        github.requests.append(f"{self.command} {url.path}")
        failures = github.failures.get(self.command)
        failure = failures.pop(0) if failures else None
        if self.headers["authorization"] != "Bearer the-token" or not self.headers["user-agent"]:
            failure = http_error(401, {"message": "Bad credentials"})
        # A 504 stands for a write that took effect and whose answer was lost.
        if not failure or failure.status == 504:
            query = dict(parse_qsl(url.query))
            answer = github.answer(
                self.command, unquote(url.path), query, body, self.headers["accept"]
            )
        answer = failure or answer
        if isinstance(answer, dict | list):
            self.respond_json(200, answer)
        else:
            self.respond(answer.status, answer.body, answer.headers)

    do_POST = do_PATCH = do_GET
