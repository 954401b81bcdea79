"""A project's calls about language models, changed guidelines and public links."""

from collections.abc import Iterator
from typing import Any

from crowdroute.client.connections import Connections
from crowdroute.schemas.language_models import LanguageModelView, PromptTrial
from crowdroute.schemas.projects import ProjectView
from crowdroute.schemas.public_links import Participation, PublicLinkView
from crowdroute.schemas.tasks import Reopened, RetiredGold


class Campaigns(Connections):
    def add_language_model(self, provider: str, model: str, **settings: Any) -> LanguageModelView:
        request = {"provider": provider, "model": model, **settings}
        return self._call(LanguageModelView, "POST", f"{self._path}/language-models", request, repeatable=False)

    def language_models(self) -> Iterator[LanguageModelView]:
        return self._pages(LanguageModelView, f"{self._path}/language-models")

    def change_language_model(self, id: int, /, **settings: Any) -> LanguageModelView:
        return self._call(LanguageModelView, "PATCH", f"{self._path}/language-models/{id:d}", settings)

    def delete_language_model(self, id: int) -> None:
        self._delete(f"language-models/{id:d}")

    def try_language_model(self, id: int, *, task: str | None = None, prompt: str | None = None) -> PromptTrial:
        path, request = f"{self._path}/language-models/{id:d}/try", {"task": task, "prompt": prompt}
        return self._call(PromptTrial, "POST", path, request, repeatable=False, timeout=None)

    def change_label(self, name: str, /, **fields: Any) -> ProjectView:
        """A new name adds a label."""
        return self._call(ProjectView, "POST", f"{self._path}/labels", [{"name": name, **fields}], timeout=None)

    def reopen(self, **filters: Any) -> Reopened:
        return self._call(Reopened, "POST", f"{self._path}/reopenings", filters, repeatable=False, timeout=None)

    def retire_gold(self, before_version: int | None = None) -> RetiredGold:
        query = {"before_version": before_version}
        return self._call(RetiredGold, "DELETE", f"{self._path}/gold", query=query, timeout=None)

    def add_public_link(self, **terms: Any) -> PublicLinkView:
        return self._call(PublicLinkView, "POST", f"{self._path}/public-links", terms, repeatable=False)

    def public_links(self) -> Iterator[PublicLinkView]:
        return self._pages(PublicLinkView, f"{self._path}/public-links")

    def change_public_link(self, id: int, /, **fields: Any) -> PublicLinkView:
        return self._call(PublicLinkView, "PATCH", f"{self._path}/public-links/{id:d}", fields)

    def participants(self, link: int | None = None) -> Iterator[Participation]:
        return self._pages(Participation, f"{self._path}/participants", link=link)
