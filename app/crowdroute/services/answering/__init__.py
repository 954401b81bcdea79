"""From an answer to its task's belief and status. `answers.submit` is the way in."""
