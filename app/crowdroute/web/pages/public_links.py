"""Public links, their participants, and the page that one leads to."""

from fastapi import Response

from crowdroute.schemas.fields import Name, Number
from crowdroute.schemas.files import PayoutRequest
from crowdroute.schemas.public_links import PARAMETERS, ParticipantQuery, PublicLinkChange, Terms
from crowdroute.services.people import participants, payouts, public_links
from crowdroute.services.project import Project
from crowdroute.web import forms
from crowdroute.web.visits import OpenPage, Visit, form_of, router

open_routes = router(OpenPage, "")
routes = router()

PAGE = 50


@open_routes.get("/join/{project}/{link}")
async def join(visit: Visit, link: Name) -> Response:
    def read(project: Project) -> tuple[Terms, str | None]:
        number = public_links.at(project, link)
        return participants.terms_of(project, number), public_links.closed_because(project, number)

    terms, closed = await visit.service.read(visit.project_id, read)
    return visit.page("join.html", nonce=link, terms=terms, closed=closed, parameters=PARAMETERS[terms.platform])


@routes.get("/public-links")
async def links(visit: Visit) -> Response:
    query = forms.parsed(ParticipantQuery, visit.query_params, limit=PAGE)
    found, people = await visit.read(
        lambda project: (public_links.search(project, visit.address), participants.search(project, query))
    )
    return visit.page("public_links.html", links=found.items, people=people, edited=int(visit.path_params.get("id", 0)))


@routes.post("/public-links")
@form_of(links)
async def add(visit: Visit) -> Response:
    terms = forms.parsed(Terms, visit.sent)
    await visit.write(lambda project: public_links.create(project, terms, ""))
    return visit.go("public-links", "The link is ready. Give it, and its two codes, to the platform.")


@routes.post("/public-links/{id}")
@form_of(links)
async def act(visit: Visit, id: Number) -> Response:
    if visit.sent.get("action") == "pay":
        payout = await visit.write(lambda project: payouts.make(project, PayoutRequest(link=id, decimals=2)))
        if payout.id:
            return visit.go("exports", f"Payout {payout.id} is recorded. Download its sheet as CSV.")
        return visit.go("public-links", "Nothing is owed.")
    fields = forms.parsed(PublicLinkChange, visit.sent)
    await visit.write(lambda project: public_links.change(project, id, fields, ""))
    return visit.go("public-links", "Saved.")
