"""Learning from all the answers at once, away from the requests. `refits` says when, and publishes it."""
