"""What the suites share: where things are installed, servers on loopback, and an MCP client."""
