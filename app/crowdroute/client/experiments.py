"""An experiment's calls."""

from crowdroute.client.transport import Transport, segment
from crowdroute.schemas.experiments import ExperimentView, Trial


class Experiment:
    def __init__(self, transport: Transport, id: str) -> None:
        self.id, self._transport, self._path = id, transport, f"/v1/experiments/{segment(id)}"

    def read(self) -> ExperimentView:
        return self._transport.call(ExperimentView, "GET", self._path)

    def ask(self) -> Trial:
        return self._transport.call(Trial, "POST", f"{self._path}/ask")

    def tell(self, trial: Trial, value: float) -> Trial:
        return self._transport.call(Trial, "POST", f"{self._path}/tell", {"trial": trial.trial, "value": value})

    def delete(self) -> None:
        self._transport.send("DELETE", self._path, repeatable=False)
