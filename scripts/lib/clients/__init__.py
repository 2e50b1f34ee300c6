"""Real MCP clients, run offline against the server."""
