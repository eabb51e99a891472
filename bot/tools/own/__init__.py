"""The operator's own tools: Python functions and MCP servers."""
