"""A typed client of the HTTP API. It loads none of the service."""

from crowdroute.client.projects import Client, Project

__all__ = ["Client", "Project"]
