"""MCP servers that a request names for the provider to call, out of the gate's reach."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gate.core.chat import Json, JsonObject, Request
from gate.core.errors import Problem
from gate.core.jsontext import show

_LOGINS = ("authorization", "authorization_token", "headers")
_SERVERS = ("mcp_servers", "mcpServers")  # Anthropic's and Gemini's
_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|cookie", re.IGNORECASE)
_SHORTEST_TOKEN = 8  # a shorter one may stand in a reply by chance


def unnamed_server(request: Request, run_tools: tuple[str, ...]) -> Problem | None:
    """Object to a server whose tools would really run, unless `run_tools` names it."""
    for name in _servers_that_run(request):
        if not any(fnmatchcase(name, glob) for glob in run_tools):
            message = f"the app lets the provider run the tools of the MCP server {show(name)}"
            return Problem(message, f"if they may really run, add {show(name)} to `run_tools`")
    return None


def _servers_that_run(request: Request) -> list[str]:
    assert request.native
    body = request.native.value
    names = []
    for entry in (body, *_objects(body.get("tools"))):
        names += [each.get("name") for key in _SERVERS for each in _objects(entry.get(key))]
        # Unless it is told otherwise, OpenAI asks for an approval, which the gate never gives.
        if entry.get("type") == "mcp" and entry.get("require_approval") not in (None, "always"):
            names.append(entry.get("server_label"))
    return [str(name or "mcp") for name in names]


def _objects(value: Json) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def without_logins(value: Json) -> Json:
    """Leave out the credentials of such servers, since a baseline or a trace is shared."""
    if isinstance(value, list):
        return list(map(without_logins, value))
    if not isinstance(value, dict):
        return value
    logins = _logins_of(value)
    return {key: without_logins(item) for key, item in value.items() if key not in logins}


def servers_of(body: JsonObject) -> JsonObject:
    """Give the parts of a request's body that may name such servers."""
    return {key: body[key] for key in ("tools", *_SERVERS) if key in body}


def tokens_in(value: Json) -> Iterator[str]:
    """Find the secret parts of the logins, which a provider may repeat in its answer."""
    if isinstance(value, dict):
        logins = _logins_of(value)
        headers = logins.get("headers")
        for name, item in (logins | (headers if isinstance(headers, dict) else {})).items():
            token = item.split(" ")[-1] if isinstance(item, str) else ""
            if _CREDENTIAL.search(name) and len(token) >= _SHORTEST_TOKEN:
                yield token
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from tokens_in(item)


def _logins_of(entry: JsonObject) -> JsonObject:
    is_server = any(isinstance(entry.get(key), str) for key in ("server_label", "url"))
    return {key: entry[key] for key in _LOGINS if is_server and key in entry}
