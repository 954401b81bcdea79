"""The admin pages, rendered on the server."""
