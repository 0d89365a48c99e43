"""Ask a live MCP server for its tools and its instructions."""

import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.tool_server import ToolServer
from gate.suite.endpoints import is_secret_variable
from gate.suite.spec import McpSpec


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
        raise NoAnswer(f"{message}: start it, or correct its address") from None
    name = _unique_name(listing.name, taken_names)
    return replace(server, name=name, instructions=listing.instructions), listing.tools


def _server_of(spec: McpSpec, command: tuple[str, ...], folder: Path) -> ToolServer:
    for name in filter(None, [*spec.env, spec.api_key_env]):
        if not os.environ.get(name):
            problem = Problem(f"the variable {name} is not set", "the MCP server needs it")
            raise InvalidInput(problem)
    address = "" if command else str(spec.mcp)
    secrets = [os.environ[name] for name in spec.env if is_secret_variable(name)]
    secrets += filter(None, address.split("?")[1:])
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


def _unique_name(given: str, taken: Collection[str]) -> str:
    # In a piece's stored name, `@` comes before its owner.
    plain = " ".join(given.replace("@", " ").split()) or "unnamed"
    name, number = plain, 1
    while name in taken:
        number += 1
        name = f"{plain} {number}"
    return name
