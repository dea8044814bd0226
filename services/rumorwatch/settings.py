"""Settings, from one TOML file and RUMORWATCH_* variables, checked at start-up."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    DirectoryPath,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from rumorwatch.errors import UserError

_HARMLESS_FAULTS = ("greater", "less", "int_", "float_", "bool_", "literal", "path_")


def _addresses(text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    if not all(re.fullmatch(r"[^\s/@]+:\d+", address) for address in addresses):
        raise ValueError("expected host:port, with no scheme")
    return ",".join(addresses)


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text, re.ASCII):
        raise ValueError("expected https://host or https://host:port, with no path")
    return text.removesuffix("/")


_Addresses = Annotated[str, AfterValidator(_addresses)]
_Existing = Annotated[DirectoryPath, AfterValidator(Path.absolute)]
_TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class _Section(BaseModel, extra="forbid", frozen=True):
    pass


class _Tls(_Section, frozen=True):
    tls: bool = False
    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None

    @model_validator(mode="after")
    def _files_need_tls(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("a certificate is given but tls is off; set tls = true")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("cert_file and key_file go together")
        return self


class KafkaSettings(_Tls, frozen=True):
    servers: _Addresses | None = None
    posts_topic: _TopicName = "posts"
    alerts_topic: _TopicName = "alerts"
    group: _TopicName = "rumorwatch"
    partitions: int = Field(4, ge=1)
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: str | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        login = (self.sasl_mechanism, self.username, self.password)
        if any(login) and not all(login):
            raise ValueError("sasl_mechanism, username and password go together")
        return self


class TritonSettings(_Tls, frozen=True):
    address: _Addresses | None = None


class PostgresSettings(_Section, frozen=True):
    url: SecretStr | None = None


class ModelSettings(_Section, frozen=True):
    folder: _Existing | None = None
    encoder_backbone: _Existing | None = None
    verifier_backbone: _Existing | None = None
    toxicity_backbone: _Existing | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"


class AlertSettings(_Section, frozen=True):
    rules: Annotated[FilePath, AfterValidator(Path.absolute)] | None = None


class AdaptSettings(_Section, frozen=True):
    # Whether `up`, `console` and `watch` run rounds by themselves.
    enabled: bool = True
    minutes: float = Field(5, gt=0, le=43_200)


class BlueskySettings(_Section, frozen=True):
    # Where the ancestors of replies are fetched.
    api: Annotated[str, AfterValidator(_origin)] = "https://public.api.bsky.app"
    # The seconds after which a connection that sends nothing is made again.
    silence: float = Field(60, gt=0, le=86_400)


class MastodonSettings(_Section, frozen=True):
    token: SecretStr | None = None
    silence: float = Field(60, gt=0, le=86_400)


class ConsoleSettings(_Section, frozen=True):
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65_535)
    url: Annotated[str, AfterValidator(_origin)] | None = None


class ServingSettings(BaseSettings):
    """All that a model inside Triton reads, and from variables alone."""

    model_config = SettingsConfigDict(
        env_prefix="RUMORWATCH_",
        env_nested_delimiter="_",
        env_nested_max_split=1,
        env_ignore_empty=True,
        frozen=True,
    )

    cache: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = (
        platformdirs.user_cache_path("rumorwatch")
    )
    models: ModelSettings = ModelSettings()


class Settings(ServingSettings):
    home: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
    kafka: KafkaSettings = KafkaSettings()
    triton: TritonSettings = TritonSettings()
    postgres: PostgresSettings = PostgresSettings()
    alerts: AlertSettings = AlertSettings()
    adapt: AdaptSettings = AdaptSettings()
    bluesky: BlueskySettings = BlueskySettings()
    mastodon: MastodonSettings = MastodonSettings()
    console: ConsoleSettings = ConsoleSettings()

    @classmethod
    def settings_customise_sources(cls, settings_cls, init_settings, **_):  # type: ignore[no-untyped-def,override]
        # Variables win over the file, whose values arrive as arguments.
        return EnvSettingsSource(settings_cls), init_settings

    def folder(self, name: str) -> Path:
        """A folder of the home. Each is private even where the user made the home open."""
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(0o700, exist_ok=True)
        return self.home / name


def load_settings(default_home: str = "rumorwatch") -> Settings:
    home = Path(os.environ.get("RUMORWATCH_HOME") or platformdirs.user_data_dir(default_home))
    named = os.environ.get("RUMORWATCH_CONFIG")
    file = Path(named or home / "rumorwatch.toml").expanduser()
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if named or file.exists() else {}
        values["home"] = home
        return Settings(**values)
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError, SettingsError) as error:
        raise UserError(f"Cannot read the settings in {file}: {error}") from None
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            # Any other value may be, or hold, a password.
            shown = fault["type"].startswith(_HARMLESS_FAULTS)
            given = f" = {fault['input']!r}" if shown else ""
            problem = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
            faults.append(f"  {'.'.join(map(str, fault['loc']))}{given}: {problem}")
        where = f"Bad settings in {file} or a RUMORWATCH_* variable:"
        raise UserError("\n".join([where, *faults])) from None
