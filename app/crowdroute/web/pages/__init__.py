"""The pages. Each reads through the services that the API calls, and hands what it read to a template."""

from crowdroute.web.pages import (
    access,
    connections,
    entrances,
    files,
    guidelines,
    language_models,
    modelling,
    overview,
    projects,
    public_links,
    review,
    tasks,
    workers,
)

ROUTERS = (
    entrances.routes,
    entrances.signed_in_routes,
    projects.front_routes,
    projects.creation_routes,
    projects.routes,
    overview.routes,
    workers.routes,
    tasks.routes,
    review.routes,
    modelling.routes,
    files.routes,
    access.routes,
    connections.routes,
    guidelines.routes,
    language_models.routes,
    public_links.open_routes,
    public_links.routes,
)
