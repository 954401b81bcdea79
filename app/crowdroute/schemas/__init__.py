"""The shapes of requests and replies, with their limits."""
