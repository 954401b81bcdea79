from typing import Annotated

from fastapi import Query, Response

from crowdroute.api.calls import AdminRoute, Call, router
from crowdroute.schemas.fields import Number, Page, Paging
from crowdroute.schemas.language_models import (
    LanguageModelChange,
    LanguageModelView,
    NewLanguageModel,
    PromptTrial,
    TrialRequest,
)
from crowdroute.services.outbound import language_models

routes = router(AdminRoute, "Language models")


@routes.post("/language-models", status_code=201)
async def add_language_model(call: Call, new: NewLanguageModel) -> LanguageModelView:
    """It becomes a worker, who is sent tasks once `dispatch` is on."""
    providers = call.courier.providers.names
    return await call.write_and_sweep(lambda project: language_models.create(project, new, providers))


@routes.get("/language-models")
async def list_language_models(call: Call, paging: Annotated[Paging, Query()]) -> Page[LanguageModelView]:
    return await call.read(lambda project: language_models.search(project, paging))


@routes.patch("/language-models/{id}")
async def change_language_model(call: Call, id: Number, fields: LanguageModelChange) -> LanguageModelView:
    """It also clears the error."""
    providers = call.courier.providers.names
    return await call.write_and_sweep(lambda project: language_models.change(project, id, fields, providers))


@routes.delete("/language-models/{id}", status_code=204, response_class=Response)
async def delete_language_model(call: Call, id: Number) -> None:
    """Its answers stay."""
    await call.write_and_sweep(lambda project: language_models.delete(project, id))


@routes.post("/language-models/{id}/try")
async def try_language_model(call: Call, id: Number, request: TrialRequest | None = None) -> PromptTrial:
    """Send it one task, and return the exchange. Nothing is stored."""
    return await call.courier.try_prompt(call.project_id, id, request or TrialRequest())
