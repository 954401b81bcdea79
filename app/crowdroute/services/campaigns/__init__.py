"""Projects and their tasks: making them, changing them, and seeing how far they have come."""
