"""The pages. Each reads through the services that the API calls, and hands what it read to a template."""

from crowdroute.web.pages import (
    access,
    annotators,
    connections,
    entrances,
    files,
    modelling,
    overview,
    projects,
    review,
    tasks,
)

ROUTERS = (
    entrances.routes,
    entrances.signed_in_routes,
    projects.front_routes,
    projects.creation_routes,
    projects.routes,
    overview.routes,
    annotators.routes,
    tasks.routes,
    review.routes,
    modelling.routes,
    files.routes,
    access.routes,
    connections.routes,
)
