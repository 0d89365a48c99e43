"""List the tools of a live MCP server, through the official SDK."""

import asyncio
import logging
import os
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, TextIO

from gate.core.chat import JsonObject
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.jsontext import clip
from gate.core.masking import Masker
from gate.suite.spec import McpSpec

_MOST_PAGES = 1000


def is_address(server: str | list[str]) -> bool:
    return isinstance(server, str) and server.startswith(("http://", "https://"))


def list_tools(spec: McpSpec, command: tuple[str, ...], folder: Path) -> list[JsonObject]:
    """Ask the server for its tools. `command` is empty if it is reached over HTTP."""
    try:
        import mcp  # noqa: F401
    except ImportError:
        advice = "install the `mcp` extra, or in a workflow use `org/toolcall-gate/host@v1`"
        raise InvalidInput(Problem("reading an MCP server needs the MCP SDK", advice)) from None
    names = [*spec.env, *filter(None, [spec.api_key_env])]
    if unset := [name for name in names if not os.environ.get(name)]:
        raise InvalidInput(
            Problem(f"the variable {unset[0]} is not set", "the MCP server needs it")
        )
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            return asyncio.run(asyncio.wait_for(_ask(spec, command, folder, log), spec.timeout))
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            log.seek(0)
            printed = "".join(log.read().strip().splitlines()[-1:])
    if isinstance(cause, TimeoutError):
        why = f"no answer in {spec.timeout:g} s"
    else:
        why = printed or str(cause)
    secrets = [os.environ[name] for name in names] + str(spec.mcp).split("?")[1:]
    message = f"the MCP server did not list its tools ({clip(Masker(secrets).text(why), 300)})"
    if command:
        raise InvalidInput(Problem(message, "run its command by hand to see why"))
    raise NoAnswer(f"{message}: start it, or correct its address")


async def _ask(
    spec: McpSpec, command: tuple[str, ...], folder: Path, log: TextIO
) -> list[JsonObject]:
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        transport: Any
        if command:
            passed = {name: os.environ[name] for name in spec.env}
            server = StdioServerParameters(
                command=command[0], args=list(command[1:]), env=passed, cwd=folder
            )
            transport = stdio_client(server, log)
        else:
            headers = {}
            if spec.api_key_env:
                headers["authorization"] = f"Bearer {os.environ[spec.api_key_env]}"
            http = await stack.enter_async_context(
                httpx2.AsyncClient(headers=headers, timeout=spec.timeout)
            )
            transport = streamable_http_client(str(spec.mcp), http_client=http)
        client = await stack.enter_async_context(Client(transport))
        tools, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += [
                t.model_dump(mode="json", by_alias=True, exclude_none=True) for t in page.tools
            ]
            if (cursor := page.next_cursor) is None:
                return tools
    raise ValueError(f"its list goes on past {_MOST_PAGES} pages")
