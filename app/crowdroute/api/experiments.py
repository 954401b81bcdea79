from fastapi import Response

from crowdroute.api.calls import AdminRoute, Call, router
from crowdroute.schemas.experiments import ExperimentView, Measurement, NewExperiment, Trial
from crowdroute.schemas.fields import Name
from crowdroute.services import experiments
from crowdroute.services.experiments import LOCK

routes = router(AdminRoute, "Experiments", "/v1/experiments")


@routes.post("", status_code=201)
async def create_experiment(call: Call, new: NewExperiment) -> ExperimentView:
    return await call.service.transact(LOCK, lambda tx: experiments.create(tx, new, call.service.clock()))


@routes.get("")
async def list_experiments(call: Call) -> list[str]:
    """Their ids."""
    return await call.service.query(experiments.ids)


@routes.get("/{id}")
async def read_experiment(call: Call, id: Name) -> ExperimentView:
    return await call.service.query(lambda tx: experiments.read(tx, id))


@routes.post("/{id}/ask")
async def ask(call: Call, id: Name) -> Trial:
    """The next point to measure. It is the same until its value is told."""
    return await call.service.transact(LOCK, lambda tx: experiments.ask(tx, id))


@routes.post("/{id}/tell")
async def tell(call: Call, id: Name, measurement: Measurement) -> Trial:
    return await call.service.transact(LOCK, lambda tx: experiments.tell(tx, id, measurement))


@routes.delete("/{id}", status_code=204, response_class=Response)
async def delete_experiment(call: Call, id: Name) -> None:
    await call.service.transact(LOCK, lambda tx: experiments.delete(tx, id))
