"""Ask a live MCP server for its tools and its instructions."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import parse_qsl

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, NoAnswer, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.programs import ToolServer
from gate.suite.checking import Loading
from gate.suite.config.endpoints import is_secret_variable
from gate.suite.config.spec import McpSpec
from gate.suite.formats.document import Location
from gate.suite.model import OfferedTool, SuiteTarget

SHORTEST_SECRET = 8  # a shorter value may stand in a result by chance


def is_address(server: str | list[str]) -> bool:
    return isinstance(server, str) and server.startswith(("http://", "https://"))


def read_server(
    spec: McpSpec, command: tuple[str, ...], folder: Path, taken_names: Collection[str]
) -> tuple[ToolServer, list[JsonObject]]:
    """Return the server and its tools. `command` is empty if it is reached over HTTP."""
    try:
        import mcp  # noqa: F401
    except ImportError:
        advice = "install the `mcp` extra, or in a workflow use `org/toolcall-gate/host@v1`"
        raise InvalidInput(Problem("reading an MCP server needs the MCP SDK", advice)) from None
    from gate.system.mcp_client import McpClient, ServerFailed

    server = _server_of(spec, command, folder)
    try:
        with closing(McpClient(server)) as client:
            listing = client.list_tools()
    except ServerFailed as why:
        message = f"the MCP server did not list its tools ({why})"
        if command:
            raise InvalidInput(Problem(message, "run its command by hand to see why")) from None
        advice = "start it, or correct its address"
        if why.status in (401, 403):
            advice = f"check the key in {spec.api_key_env or 'a variable that `api_key_env` names'}"
        raise NoAnswer(f"{message}: {advice}") from None
    name = _unique_name(listing.server.name, taken_names)
    return replace(listing.server, name=name), listing.tools


def _server_of(spec: McpSpec, command: tuple[str, ...], folder: Path) -> ToolServer:
    for name in filter(None, [*spec.env, spec.api_key_env]):
        if not os.environ.get(name):
            problem = Problem(f"the variable {name} is not set", "the MCP server needs it")
            raise InvalidInput(problem)
    address = "" if command else str(spec.mcp)
    secrets = [os.environ[name] for name in spec.env if is_secret_variable(name)]
    for each in (address, *(os.environ[name] for name in spec.env)):
        secrets += _secrets_in(each)
    if spec.api_key_env:
        secrets.append(os.environ[spec.api_key_env])
    return ToolServer(
        command=command,
        folder=folder,
        address=address,
        variables=tuple(spec.env),
        key_variable=spec.api_key_env or "",
        timeout=spec.timeout,
        secrets=tuple(secrets),
    )


def _secrets_in(address: str) -> list[str]:
    """Give an address's password, its query, and each value there that is long enough for a key."""
    if "://" not in address:
        return []
    query = address.partition("?")[2]
    values = [value for _, value in parse_qsl(query) if len(value) >= SHORTEST_SECRET]
    return [*re.findall(r"://[^/@:]*:([^/@]+)@", address), *filter(None, [query]), *values]


def _unique_name(given: str, taken: Collection[str]) -> str:
    # In a piece's stored name, `@` comes before its owner.
    plain = " ".join(given.replace("@", " ").split()) or "unnamed"
    name, number = plain, 1
    while name in taken:
        number += 1
        name = f"{plain} {number}"
    return name


def served_tools(target: SuiteTarget) -> dict[str, OfferedTool]:
    """Give the target's tools that come from a server, by label."""
    offered = [*target.tools.values(), *(t for case in target.cases for t in case.every_tool)]
    return {each.label: each for each in offered if each.server}


def is_matched(offered: OfferedTool, run_tools: Iterable[str]) -> bool:
    return any(fnmatchcase(offered.tool.name, glob) for glob in run_tools)


def is_read_only(offered: OfferedTool) -> bool:
    """Whether the server marks it so, and `tool_settings` does not deny that."""
    is_marked = offered.tool.annotations.get("readOnlyHint") is True
    return is_marked and offered.settings.effect != "write"


def may_run(offered: OfferedTool, run_tools: tuple[str, ...]) -> bool:
    is_named = offered.tool.name in run_tools
    return is_named or (is_read_only(offered) and is_matched(offered, run_tools))


def check_run_tools(target: SuiteTarget, location: Location, loading: Loading) -> None:
    served = served_tools(target).values()
    if target.endpoint.run_tools and not served:
        message = "`run_tools` has no effect, since nothing here can run a tool"
        loading.error(location, message, "add `app`, take `tools` from an MCP server, or remove it")
        return
    for glob in target.endpoint.run_tools:
        if any(may_run(each, (glob,)) for each in served):
            continue
        if matched := [each.tool.name for each in served if is_matched(each, (glob,))]:
            message = f"`run_tools: {glob}` matches no tool that is marked read-only"
            loading.notice(location, message, f"to run {listed(matched)}, name each in full")
        else:
            message = f"`run_tools: {glob}` matches no tool of an MCP server"
            loading.notice(location, message, did_you_mean(glob, {t.tool.name for t in served}))
