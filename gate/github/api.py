"""GitHub's REST API: paging, rate limits, and errors that name their real cause."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from itertools import count

import httpx

from gate import __version__
from gate.core.chat import Json, JsonObject
from gate.core.errors import NoAnswer
from gate.github.context import Context, dig
from gate.protocols.failures import error_message
from gate.system.network import ssl_context

_MOST_WAITING = 90  # seconds in a whole job
_MOST_PAGES = 100
_MOST_ATTEMPTS = 3


class Cause(Enum):
    """Why a request to GitHub failed."""

    PERMISSION = auto()
    MISSING = auto()
    OUTAGE = auto()
    OTHER = auto()


class GitHubError(Exception):
    def __init__(self, message: str, cause: Cause = Cause.OTHER) -> None:
        super().__init__(message)
        self.cause = cause

    @property
    def may_be_access(self) -> bool:
        """Whether a permission may be the fix. GitHub also answers 404 for what it hides."""
        return self.cause in (Cause.PERMISSION, Cause.MISSING)


class GitHub:
    def __init__(self, context: Context, token: str) -> None:
        self._context, self._token = context, token
        self._waited = 0.0
        self._repository = f"{context.api_url}/repos/{context.repository}"

    def send(self, method: str, path: str, body: JsonObject | None = None) -> Json:
        """Make a request to a path under the repository, and return its JSON."""
        return _json(self._request(method, self._repository + path, body))

    def raw(self, path: str) -> bytes:
        """Return a file's bytes. GitHub gives a file over 1 MB in no other form."""
        accept = "application/vnd.github.raw+json"
        return self._request("GET", self._repository + path, accept=accept).content

    def pages(self, path: str) -> Iterator[Json]:
        url = f"{self._repository}{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(_MOST_PAGES):
            response = self._request("GET", url)
            items = _json(response)
            if not isinstance(items, list):
                raise GitHubError("GitHub's answer is not a list")
            yield from items
            url = response.links.get("next", {}).get("url", "")
            if not url.startswith(f"{self._context.api_url}/"):  # the token goes nowhere else
                return

    @cached_property
    def login(self) -> str:
        """The name that the token posts under. REST knows it for a person, GraphQL for an app."""
        api = self._context.api_url
        with suppress(GitHubError):
            if login := dig(_json(self._request("GET", f"{api}/user")), "login"):
                return str(login)
        with suppress(GitHubError):
            query = {"query": "{ viewer { login } }"}
            answer = _json(self._request("POST", f"{api.removesuffix('/v3')}/graphql", query))
            if login := dig(answer, "data", "viewer", "login"):
                return str(login).removesuffix("[bot]") + "[bot]"
        return "github-actions[bot]"

    def close(self) -> None:
        if "_http" in vars(self):
            self._http.close()

    @cached_property
    def _http(self) -> httpx.Client:
        if not (self._context.api_url and self._context.repository):
            raise GitHubError("GITHUB_API_URL or GITHUB_REPOSITORY is not set")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise GitHubError("the `github-token` input is empty, or is not a token")
        headers = {
            "authorization": f"Bearer {self._token}",
            "user-agent": f"toolcall-gate/{__version__}",
        }
        return httpx.Client(
            headers=headers, verify=ssl_context(), timeout=20, follow_redirects=True
        )

    def _request(
        self,
        method: str,
        url: str,
        body: JsonObject | None = None,
        accept: str = "application/vnd.github+json",
    ) -> httpx.Response:
        for attempt in count(1):
            wait: float | None
            try:
                response = self._http.request(method, url, json=body, headers={"accept": accept})
                if response.is_success:
                    return response
                error, wait = self._diagnose(response)
            except (httpx.HTTPError, httpx.InvalidURL, NoAnswer) as failure:
                error, wait = GitHubError(f"GitHub cannot be reached ({failure})", Cause.OUTAGE), 1
            # A POST that failed this way may have taken effect: its caller must look first.
            unsure = method == "POST" and error.cause == Cause.OUTAGE
            if (
                wait is None
                or unsure
                or attempt == _MOST_ATTEMPTS
                or self._waited + wait > _MOST_WAITING
            ):
                raise error
            self._waited += wait
            time.sleep(wait)
        raise AssertionError("unreachable")

    def _diagnose(self, response: httpx.Response) -> tuple[GitHubError, float | None]:
        """Return the error, and the seconds to wait before a retry (None for no retry)."""
        status, headers = response.status_code, response.headers
        detail = f"HTTP {status}: {error_message(response.text).replace(self._token, '[token]')}"
        after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
        spent = headers.get("x-ratelimit-remaining") == "0"
        limited = spent or after != "" or re.search("(?i)rate limit|abuse", detail) is not None
        if status == 429 or (status == 403 and limited):
            wait = max(0, int(reset) - time.time()) if spent and reset.isdecimal() else 60
            error = GitHubError(f"GitHub's rate limit was reached ({detail})")
            return error, int(after) if after.isdecimal() else wait
        if status >= 500:
            return GitHubError(f"GitHub failed ({detail})", Cause.OUTAGE), 1
        if status == 403 and re.search("(?i)not accessible|permission|must have", detail):
            return GitHubError(f"the token lacks a permission ({detail})", Cause.PERMISSION), None
        cause = Cause.MISSING if status == 404 else Cause.OTHER
        return GitHubError(f"GitHub refused ({detail})", cause), None


def _json(response: httpx.Response) -> Json:
    try:
        return response.json()
    except ValueError:
        raise GitHubError("GitHub's answer is not JSON") from None
