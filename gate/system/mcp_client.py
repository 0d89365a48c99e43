"""Talk to an MCP server through the official SDK, from code that is not asynchronous."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from gate.core.chat import JsonObject
from gate.core.jsontext import as_text, clip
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

    status = 0  # over HTTP
    fault = ""  # empty if the network, or something that it waits for, may be to blame


@dataclass(frozen=True, slots=True)
class Listing:
    server: ToolServer  # with what it said of itself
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
        self._status = 0  # of the last response over HTTP

    def list_tools(self) -> Listing:
        with self._explained():
            client = self._connected()
            tools = self._portal.call(self._every_page, client)
            name = client.server_info.name if client.server_info else ""
            server = replace(self._server, name=name, instructions=client.instructions or "")
            return Listing(server, tools)

    def call_tool(self, name: str, arguments: JsonObject) -> JsonObject:
        """Return the result as MCP spells it. An error of the protocol is an error result."""
        if self._client is None:
            self.list_tools()  # the SDK checks results only against the schemas that it has seen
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
            try:
                self._client = self._open_session()
            except Exception as error:
                # An older server may exit on the greeting of a newer client, or refuse its POST.
                may_be_older = self._family or self._status in (400, 404, 405)
                is_slow = isinstance(_first_cause(error), TimeoutError)
                if self._server.is_older or not may_be_older or is_slow:
                    raise
                self._server = replace(self._server, is_older=True)
                self._client = self._open_session()
        return self._client

    def _open_session(self) -> Client:
        return self._stack.enter_context(self._portal.wrap_async_context_manager(self._session()))

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Client]:
        mode = "legacy" if self._server.is_older else "auto"
        async with asyncio.timeout(self._server.timeout) as limit, AsyncExitStack() as stack:
            transport = await self._transport(stack)
            client = Client(transport, mode=mode, message_handler=self._note_stray_line)
            await stack.enter_async_context(client)
            limit.reschedule(None)
            yield client

    async def _note_stray_line(self, message: object) -> None:
        if isinstance(message, ValidationError) and not self._server.stray_line:
            line = self._masked(as_text(message.errors()[0]["input"])).strip()
            self._server = replace(self._server, stray_line=line)

    async def _note_status(self, response: httpx2.Response) -> None:
        self._status = response.status_code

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
        hooks = {"response": [self._note_status]}
        http = httpx2.AsyncClient(headers=headers, timeout=server.timeout, event_hooks=hooks)
        if server.is_older:
            return sse_client(server.address, httpx_client_factory=lambda *_, **__: http)
        await stack.enter_async_context(http)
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
            if (
                error.code in (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT)
                or self._status >= 400
            ):
                raise
            return {"content": [{"type": "text", "text": error.message}], "isError": True}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = _first_cause(error)
            failure = ServerFailed(self._masked(self._why(cause)))
            failure.status = self._status
            if isinstance(cause, RuntimeError) and "structured content" in str(cause):
                failure.fault = "gave a result that breaks its output schema"
            elif isinstance(cause, MCPError) and self._family and self._client:
                failure.fault = "crashed its server"
            raise failure from None

    def _masked(self, text: str) -> str:
        secrets = [*self._server.secrets, *(os.environ[name] for name in self._server.variables)]
        return clip(Masker(secrets).text(text), 300)

    def _why(self, error: BaseException) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.timeout:g} s"
        if self._status >= 400:
            return f"HTTP {self._status}"
        said, printed = str(error).partition("\n")[0] or type(error).__name__, self._last_line()
        if not printed:
            return said
        return f"{said}; it last printed: {printed}" if self._client else printed

    def _last_line(self) -> str:
        line = readable_end(self._log.take()).rpartition("\n")[2]
        self._last_printed = line or self._last_printed
        return self._last_printed


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _as_json(model: types.Tool | types.CallToolResult) -> JsonObject:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
