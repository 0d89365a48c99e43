"""Where tools come from: files in any provider's spelling, and MCP servers."""
