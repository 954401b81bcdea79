"""What is sent: events, and assignments to the workers and language models that have an endpoint."""
