"""An MCP server that a suite takes tools from."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ToolServer:
    instructions: str = ""
