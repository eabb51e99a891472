"""The operator's settings, from the environment and `.env`. Each is described in `.env.example`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from platformdirs import user_data_path
from pydantic import (
    AfterValidator,
    Field,
    FilePath,
    InstanceOf,
    PlainValidator,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot.config.access_list import AccessList
from bot.config.prices import Prices
from bot.errors import InputError
from bot.translation import tr
from memory_store.records import PostgresUrl

EMBEDDING_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6-luna"
_OWN_NAMES = ("openai_", "slack_", "discord_")  # these keep their conventional names, with no LOREBOT_ prefix
_Prefix = Annotated[str, AfterValidator(lambda text: text and f"{text} ")]  # every value loses its final space


def _url(*schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
            raise ValueError(f"it must be a full address that starts with {' or '.join(f'{s}://' for s in schemes)}")
        return url.rstrip("/")

    return AfterValidator(check)


def _contact(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("it must be an email address or a URL, in ASCII")
    return text


def _token(prefix: str = "") -> AfterValidator:
    def check(secret: SecretStr) -> SecretStr:
        token = secret.get_secret_value()
        if not token.isascii() or not token.isprintable() or " " in token:
            raise ValueError("it holds a space or a character that no token has, so copy it again")
        if not token.removeprefix("xoxe.").startswith(prefix):
            raise ValueError(f"it must start with {prefix}, so check that you copied the right one of the app's tokens")
        return secret

    return AfterValidator(check)


def _parsed_by(parse: Callable[[str], object]) -> Callable[[object], object]:
    return lambda given: parse(given) if isinstance(given, str) else given


def _span(text: str) -> range:
    found = re.fullmatch(r"(\d{1,5})(?:\s*-\s*(\d{1,5}))?", text)
    if not found or not (span := range(int(found[1]), int(found[2] or found[1]) + 1)):
        raise ValueError("it must be one number such as 2, or a rising range such as 0-3")
    return span


def _names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


Listed = Annotated[AccessList, NoDecode, PlainValidator(_parsed_by(AccessList.parse))]


def variable(field: str) -> str:
    """The name of a setting in the environment."""
    return (field if field.startswith(_OWN_NAMES) else f"lorebot_{field}").upper()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        alias_generator=variable, env_ignore_empty=True, extra="ignore", frozen=True, protected_namespaces=()
    )

    openai_api_key: Annotated[SecretStr, _token()] | None = None
    openai_base_url: Annotated[str, _url("https", "http")] = OPENAI_URL
    model: str | None = None
    models: Annotated[tuple[str, ...], NoDecode, PlainValidator(_parsed_by(_names))] = ()
    utility_model: str | None = None
    model_api: Literal["auto", "responses", "chat"] = "auto"
    tool_calls: Literal["auto", "native", "text"] = "auto"
    model_sees: bool = True
    reasoning_effort: str | None = None
    model_timeout: float = Field(60, gt=0, le=3600)
    model_window: int | None = Field(None, ge=1024)
    context_tokens: int = Field(16_000, ge=500)
    answer_tokens: int = Field(8000, ge=50)
    question_calls: int = Field(60, ge=8)
    question_tokens: int = Field(200_000, ge=5000)
    question_seconds: float = Field(600, gt=0)
    questions_at_once: int = Field(64, ge=0, le=1000)
    embedding_model: str = EMBEDDING_MODEL
    embedding_pooling: Literal["mean", "cls", "max", "last"] | None = None
    embedding_query_prefix: _Prefix = ""
    embedding_passage_prefix: _Prefix = ""
    summary_prompt_file: FilePath | None = None
    fact_prompt_file: FilePath | None = None

    file_mb: float = Field(50, gt=0)
    file_seconds: float = Field(300, gt=0)
    file_memory_mb: int = Field(2000, ge=200)
    docs_sync_hours: float = Field(6, ge=0)
    site_pages: int = Field(2000, ge=1)
    site_requests_per_second: float = Field(10, gt=0)
    data_refresh_hours: float = Field(6, ge=0)

    tools_web: bool = True
    serpapi_key: Annotated[SecretStr, _token()] | None = None
    contact: Annotated[str, AfterValidator(_contact)] | None = None
    tools_file: FilePath | None = None

    slack_bot_token: Annotated[SecretStr, _token("xoxb-")] | None = None
    slack_app_token: Annotated[SecretStr, _token("xapp-")] | None = None
    slack_signing_secret: Annotated[SecretStr, _token()] | None = None
    slack_api_url: Annotated[str, _url("https", "http")] = "https://slack.com/api"
    http_host: str = "127.0.0.1"
    http_port: int = Field(3000, ge=1, le=65535)

    discord_token: Annotated[SecretStr, _token()] | None = None
    discord_api_url: Annotated[str, _url("https", "http")] = "https://discord.com/api/v10"
    discord_gateway_url: Annotated[str, _url("wss", "ws")] = "wss://gateway.discord.gg"
    discord_shard_count: int = Field(1, ge=1, le=10_000)
    discord_shards: Annotated[range | None, NoDecode, PlainValidator(_parsed_by(_span))] = None

    database: Path | InstanceOf[PostgresUrl] = Field(
        default_factory=lambda: user_data_path("lorebot", appauthor=False) / "lorebot.db"
    )
    moderators: str = ""
    allow: Listed = AccessList()
    deny: Listed = AccessList()
    trusted: Listed = AccessList()
    direct_messages: Literal["members", "anyone", "nobody"] = "members"
    questions_per_minute: int = Field(10, ge=1)
    auto_answers_per_hour: int = Field(10, ge=1)
    daily_tokens: int = Field(5_000_000, ge=0)
    daily_tokens_per_channel: int = Field(2_000_000, ge=0)
    daily_tokens_per_person: int = Field(1_500_000, ge=0)
    prices: Annotated[Prices, NoDecode, PlainValidator(_parsed_by(Prices.parse))] = Prices()
    currency: str = Field("USD", max_length=10)

    mcp_host: str = "127.0.0.1"
    mcp_port: int = Field(0, ge=0, le=65535)
    mcp_url: Annotated[str, _url("https", "http")] | None = None
    mcp_token_days: float = Field(90, gt=0, le=3650)
    mcp_requests_per_minute: int = Field(300, ge=1)

    health_host: str = "127.0.0.1"
    health_port: int = Field(9464, ge=0, le=65535)
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @model_validator(mode="before")
    @classmethod
    def _as_people_save_it(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Strip spaces, and the quotes that a word processor or `docker --env-file` leaves around a value."""
        bare = {name: v.strip().strip("\"'“”‘’").strip() if isinstance(v, str) else v for name, v in values.items()}
        return {name: v for name, v in bare.items() if v not in ("", None)}

    @field_validator(
        "embedding_pooling", "model_api", "tool_calls", "log_level", "log_format", "direct_messages", mode="before"
    )
    @classmethod
    def _any_case(cls, word: str | None) -> str | None:
        return word and word.lower()

    @field_validator("daily_tokens", "daily_tokens_per_channel", "daily_tokens_per_person", mode="before")
    @classmethod
    def _with_separators(cls, number: str | int) -> str | int:
        grouped = isinstance(number, str) and re.fullmatch(r"\d{1,3}(\D\d{3})+", number)
        return re.sub(r"\D", "", grouped[0]) if grouped else number

    @field_validator("database", mode="before")
    @classmethod
    def _a_file_or_server(cls, path: str | Path) -> Path | PostgresUrl:
        if str(path).startswith(("postgresql://", "postgres://")):
            return PostgresUrl(str(path))
        if re.search(r"://|^postgres(ql)?:|\b(host|dbname|password)=", str(path)):
            raise ValueError(f"it must be the path of a SQLite file, or of the form {PostgresUrl.FORM}")
        if Path(path).expanduser().is_dir():
            raise ValueError("it names a folder, so add a file name such as lorebot.db")
        return Path(path).expanduser()

    @property
    def memory_tokens(self) -> int:
        """The most that a prompt takes without the conversation under way, which alone may use the rest."""
        return max(min(self.context_tokens, 6000), self.context_tokens * 3 // 8)

    @property
    def single_process(self) -> bool:
        """Whether only one process can serve at a time, and so receives every event."""
        return isinstance(self.database, Path)

    @property
    def uses_openai(self) -> bool:
        return f".{urlsplit(self.openai_base_url).hostname}".endswith(".api.openai.com")

    @property
    def has_model(self) -> bool:
        return self.openai_api_key is not None or not self.uses_openai

    @property
    def embedding_place(self) -> Literal["none", "local", "service"]:
        name = self.embedding_model
        if name.lower() == "none":
            return "none"
        return "local" if not name.startswith("service:") and ("/" in name or Path(name).is_dir()) else "service"

    @property
    def provider(self) -> str:
        """The model provider's name, as shown to people in chat."""
        return (
            "OpenAI"
            if self.uses_openai
            # Translators: fills "Messages are sent to {provider}".
            else tr("the model service at `{host}`", host=urlsplit(self.openai_base_url).hostname)
        )

    @property
    def mcp_address(self) -> str:
        """Where people's clients reach the MCP server."""
        host = "localhost" if self.mcp_host in ("0.0.0.0", "::") else self.mcp_host
        return self.mcp_url or f"http://{f'[{host}]' if ':' in host else host}:{self.mcp_port}/mcp"

    @property
    def moderator_ids(self) -> set[str]:
        return set(self.moderators.replace(",", " ").split())

    def check_file_size(self, size: int) -> None:
        if size > self.file_mb * 1e6:
            raise InputError(
                tr(
                    "It has {size} MB, and LOREBOT_FILE_MB allows {most}. Split it.",
                    size=f"{size / 1e6:,.1f}",
                    most=f"{self.file_mb:g}",
                )
            )

    def redact(self, text: str) -> str:
        secrets = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        server = self.database.secret if isinstance(self.database, PostgresUrl) else ""
        secrets += re.findall(r"://[^:]*:(.*)@", server) + re.findall(r"password=([^&]*)", server)
        for secret in filter(None, [*secrets, urlsplit(self.openai_base_url).password]):
            text = text.replace(secret, "[secret]") if len(secret) > 5 else text  # Ollama's users write "x" for a key
        return text
