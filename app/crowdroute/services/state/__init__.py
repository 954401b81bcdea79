"""What a use case knows of its project without asking: loaded once for each revision, or kept in memory."""
