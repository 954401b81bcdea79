"""The operator's settings, read from `CROWDROUTE_*` environment variables."""

from typing import Annotated

from pydantic import AnyHttpUrl, BaseModel, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from crowdroute.errors import Invalid


class Provider(BaseModel):
    """An OpenAI-compatible service."""

    url: AnyHttpUrl
    key: SecretStr | None = None


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CROWDROUTE_", env_ignore_empty=True, env_nested_delimiter="__")

    database_url: str = "sqlite:///crowdroute.db"
    admin_token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    cors_origins: Annotated[list[str], NoDecode] = Field(default_factory=list)
    webhook_allow_hosts: Annotated[list[str], NoDecode] = Field(default_factory=list)
    providers: dict[str, Provider] = Field(default_factory=dict)

    @field_validator("cors_origins", "webhook_allow_hosts", mode="before")
    @classmethod
    def _split_at_commas(cls, value: str | list[str]) -> list[str]:
        items = value.split(",") if isinstance(value, str) else value
        return [item.strip().rstrip("/") for item in items if item.strip()]


def from_environment() -> Config:
    try:
        return Config()
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"CROWDROUTE_{'__'.join(map(str, first['loc'])).upper()}: {first['msg']}.") from None
