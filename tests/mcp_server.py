"""An MCP server that gives one tool a page. With a socket's number, it serves HTTP on that."""

import json
import os
import socket
import subprocess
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


async def call_tool(_, params):
    """Log the call, and then do as its `id` says."""
    fault = Path("fault.txt")
    wish = fault.read_text() if fault.exists() else params.arguments.get("id")
    with Path("calls.log").open("a") as log:
        log.write(f"{params.name} {wish}\n")
    if wish == "die":
        os._exit(1)
    if wish == "hang":
        await anyio.sleep(60)
    if wish == "spawn":
        child = subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL)
        Path("child.pid").write_text(str(child.pid))
    text = f"real {wish} {os.environ.get('SHOP_TOKEN', '')}".strip()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=wish == "bad")


async def over_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


written = Path("instructions.txt")
instructions = written.read_text() if written.exists() else None
server = Server(
    "paged", instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
)
if sys.argv[1:]:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    anyio.run(over_stdio)
