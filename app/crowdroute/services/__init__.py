"""Use cases: one function and one transaction each. `service` runs them, and hands each its `project`."""
