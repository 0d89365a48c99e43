"""Run the calls that `run_tools` names on their MCP server."""
