"""Talk to an MCP server through the official SDK, from code that is not asynchronous."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from gate.core.chat import JsonObject
from gate.core.jsontext import clip
from gate.core.programs import ToolServer
from gate.privacy.masking import Masker
from gate.system.child import Tail, readable_end
from gate.system.reaper import Family

_MOST_PAGES = 1000
# The SDK gives a server its own process group, but does not tell which, and leaves the group
# alone if the server exits when asked. On Windows it ends the children itself.
_NOTING_ITS_ID = ("/bin/sh", "-c", 'echo $$ > "$0"; exec "$@"')

logging.getLogger("mcp").addHandler(logging.NullHandler())


class ServerFailed(Exception):
    """The server did not start, died, or gave no usable answer in time."""


@dataclass(frozen=True, slots=True)
class Listing:
    name: str
    instructions: str
    tools: list[JsonObject]


class McpClient:
    """One session. The first request starts the server, and `close` ends it with its children."""

    def __init__(self, server: ToolServer) -> None:
        self._server = server
        self._stack = ExitStack()
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._id_file, self._log, self._last_printed = folder / "id", Tail(), ""
        self._family = Family() if server.command else None
        self._stack.callback(self._log.close)
        self._stack.callback(self.kill)
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._client: Client | None = None

    def list_tools(self) -> Listing:
        with self._explained():
            client = self._connected()
            tools = self._portal.call(self._every_page, client)
            name = client.server_info.name if client.server_info else ""
            return Listing(name, client.instructions or "", tools)

    def call_tool(self, name: str, arguments: JsonObject) -> JsonObject:
        """Return the result as MCP spells it. A refusal of the arguments is an error result."""
        with self._explained():
            return self._portal.call(self._call, self._connected(), name, arguments)

    def close(self) -> None:
        with suppress(Exception):  # a session that broke has been reported by its request
            self._stack.close()

    def kill(self) -> None:
        """End the server and all that it started, at once. Any thread may call this."""
        if self._family:
            with suppress(OSError, ValueError):
                self._family.led_by(int(self._id_file.read_text()))
            self._family.end()

    def _connected(self) -> Client:
        if self._client is None:
            session = self._portal.wrap_async_context_manager(self._session())
            self._client = self._stack.enter_context(session)
        return self._client

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Client]:
        async with asyncio.timeout(self._server.timeout) as limit, AsyncExitStack() as stack:
            client = await stack.enter_async_context(Client(await self._transport(stack)))
            limit.reschedule(None)
            yield client

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self._server
        if self._family:
            command = server.command
            if os.name == "posix":
                command = (*_NOTING_ITS_ID, str(self._id_file), *command)
            passed = {name: os.environ[name] for name in server.variables} | self._family.variables
            parameters = StdioServerParameters(
                command=command[0], args=list(command[1:]), env=passed, cwd=server.folder
            )
            return stdio_client(parameters, self._log.file)
        headers = {}
        if server.key_variable:
            headers["authorization"] = f"Bearer {os.environ[server.key_variable]}"
        http = await stack.enter_async_context(
            httpx2.AsyncClient(headers=headers, timeout=server.timeout)
        )
        return streamable_http_client(server.address, http_client=http)

    async def _every_page(self, client: Client) -> list[JsonObject]:
        tools, cursor = [], None
        async with asyncio.timeout(self._server.timeout):
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools += [_as_json(tool) for tool in page.tools]
                cursor = page.next_cursor
                if cursor is None:
                    return tools
        raise ValueError(f"its list goes on past {_MOST_PAGES} pages")

    async def _call(self, client: Client, name: str, arguments: JsonObject) -> JsonObject:
        try:
            async with asyncio.timeout(self._server.timeout):
                return _as_json(await client.call_tool(name, arguments))
        except MCPError as error:
            if error.code != types.INVALID_PARAMS:
                raise
            return {"content": [{"type": "text", "text": error.message}], "isError": True}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            server = self._server
            secrets = [*server.secrets, *(os.environ[name] for name in server.variables)]
            raise ServerFailed(clip(Masker(secrets).text(self._why(error)), 300)) from None

    def _why(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.timeout:g} s"
        said, printed = str(error) or type(error).__name__, self._last_line()
        if not printed:
            return said
        return f"{said}; it last printed: {printed}" if self._client else printed

    def _last_line(self) -> str:
        line = readable_end(self._log.take()).rpartition("\n")[2]
        self._last_printed = line or self._last_printed
        return self._last_printed


def _as_json(model: types.Tool | types.CallToolResult) -> JsonObject:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
