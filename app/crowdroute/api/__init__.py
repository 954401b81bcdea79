"""The HTTP API. A route parses, calls one service and returns."""
