"""An MCP server that gives one tool a page. With a socket's number, it serves HTTP on that."""

import json
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import stdio_server, types
from mcp.server import Server


async def list_tools(_, params):
    tools = json.loads(Path("served.json").read_text())
    page = int((params and params.cursor) or 0)
    more = str(page + 1) if tools[page + 1 :] else None
    return types.ListToolsResult(tools=[types.Tool.model_validate(tools[page])], next_cursor=more)


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("paged", on_list_tools=list_tools)
if sys.argv[1:]:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    anyio.run(over_stdio)
