"""Language models as workers, and trying their prompts."""

from fastapi import Response

from crowdroute.schemas.fields import MAX_PAGE, Number, Paging
from crowdroute.schemas.language_models import LanguageModelChange, NewLanguageModel, PromptTrial, TrialRequest
from crowdroute.schemas.projects import ProjectChange
from crowdroute.services.campaigns import projects
from crowdroute.services.outbound import language_models
from crowdroute.web import forms
from crowdroute.web.visits import Visit, form_of, router

routes = router()


@routes.get("/language-models")
async def models(visit: Visit) -> Response:
    return await _show(visit)


async def _show(visit: Visit, trial: PromptTrial | None = None) -> Response:
    project, found = await visit.read(
        lambda project: (projects.read(project), language_models.search(project, Paging(limit=MAX_PAGE)))
    )
    shown = {"providers": visit.courier.providers.names, "edited": int(visit.path_params.get("id", 0)), "trial": trial}
    return visit.page("language_models.html", project=project, models=found.items, **shown)


@routes.post("/language-models")
@form_of(_show)
async def add(visit: Visit) -> Response:
    if "dispatch" in visit.sent:
        await visit.change_project(forms.parsed(ProjectChange, visit.sent))
        return visit.go("language-models")
    new, providers = forms.parsed(NewLanguageModel, visit.sent), visit.courier.providers.names
    await visit.write_and_sweep(lambda project: language_models.create(project, new, providers))
    return visit.go("language-models", "The model is added. Try its prompt on a task.")


@routes.post("/language-models/{id}")
@form_of(_show)
async def act(visit: Visit, id: Number) -> Response:
    match visit.sent.get("action"):
        case "try":
            request = forms.parsed(TrialRequest, visit.sent)
            return await _show(visit, await visit.courier.try_prompt(visit.project_id, id, request))
        case "delete":
            await visit.write_and_sweep(lambda project: language_models.delete(project, id))
            return visit.go("language-models", "The model is removed. Its answers stay.")
    fields, providers = forms.parsed(LanguageModelChange, visit.sent), visit.courier.providers.names
    await visit.write_and_sweep(lambda project: language_models.change(project, id, fields, providers))
    return visit.go("language-models", "Saved.")
