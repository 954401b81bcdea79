"""From a request for work to a lease. `routing.lease` is the way in."""
