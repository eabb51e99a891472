"""The operator's settings, from the environment and `.env`. `make docs` copies their docstrings to the manual."""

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
from bot.translation import number, tr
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
    """The model service's key. With neither this nor a base URL, the bot answers by quoting."""
    openai_base_url: Annotated[str, _url("https", "http")] = OPENAI_URL
    """Any service with OpenAI's API."""
    model: str | None = None
    """The model that answers. Unset: `gpt-6-luna`, or a server's only model."""
    models: Annotated[tuple[str, ...], NoDecode, PlainValidator(_parsed_by(_names))] = ()
    """Other models that a channel or person may choose."""
    utility_model: str | None = None
    """The model for summaries, facts and other background work. Unset: the same."""
    model_api: Literal["auto", "responses", "chat"] = "auto"
    """`responses` or `chat`. `auto` uses Responses, with `store=False`, for OpenAI only."""
    tool_calls: Literal["auto", "native", "text"] = "auto"
    """`native`, or `text` for a model that ignores native tools. `auto` is native until refused."""
    model_sees: bool = True
    """`false` for a model that silently ignores images."""
    reasoning_effort: str | None = None
    """For reasoning models, such as `low`."""
    model_timeout: float = Field(60, gt=0, le=3600)
    """Seconds of silence that end a call. A call may last ten times this."""
    model_window: int | None = Field(None, ge=1024)
    """Caps any request with its answer. Unset: asked of the server, and 4,096 until a local one tells."""
    context_tokens: int = Field(16_000, ge=500)
    """Caps a question's first request. Memory gets 6,000 or three eighths, and the conversation the rest."""
    answer_tokens: int = Field(8000, ge=50)
    """Caps a call's output, reasoning included."""
    question_calls: int = Field(60, ge=8)
    """Model calls for one question."""
    question_tokens: int = Field(200_000, ge=5000)
    """Tokens for one question."""
    question_seconds: float = Field(600, gt=0)
    """Time for one question."""
    questions_at_once: int = Field(64, ge=0, le=1000)
    """The most that one process works on. On PostgreSQL, 0 leaves all work to workers."""
    embedding_model: str = EMBEDDING_MODEL
    """A Hugging Face model, a folder, a model at the service (`service:NAME`), or `none`."""
    embedding_pooling: Literal["mean", "cls", "max", "last"] | None = None
    """`mean`, `cls`, `max` or `last`. Unset: as the model's files say."""
    embedding_query_prefix: _Prefix = ""
    """Goes before each question, such as `query:` for e5."""
    embedding_passage_prefix: _Prefix = ""
    """Goes before each message and passage."""
    summary_prompt_file: FilePath | None = None
    """Your own plain-text instructions for summaries."""
    fact_prompt_file: FilePath | None = None
    """The same, for which facts to keep."""

    file_mb: float = Field(50, gt=0)
    """The largest document, or file from chat."""
    file_seconds: float = Field(300, gt=0)
    """Time to read one file. Its pages and size add to it."""
    file_memory_mb: int = Field(2000, ge=200)
    """Memory to read one file, enforced on Linux."""
    docs_sync_hours: float = Field(6, ge=0)
    """Between syncs of a site or watched folder. 0 stops them."""
    site_pages: int = Field(2000, ge=1)
    """The most pages read of one site."""
    site_requests_per_second: float = Field(10, gt=0)
    """The most sent to one site."""
    data_refresh_hours: float = Field(6, ge=0)
    """Between refreshes of a server's schema. 0 stops all refreshing."""

    tools_web: bool = True
    """`false` turns off web tools everywhere."""
    serpapi_key: Annotated[SecretStr, _token()] | None = None
    """Searches Google through SerpApi. Unset: DuckDuckGo, which often turns bots away."""
    contact: Annotated[str, AfterValidator(_contact)] | None = None
    """Your email address or URL. Without it, Wikipedia allows 10 requests a minute."""
    tools_file: FilePath | None = None
    """The TOML file of your own tools."""

    slack_bot_token: Annotated[SecretStr, _token("xoxb-")] | None = None
    """The Bot User OAuth Token, `xoxb-…`."""
    slack_app_token: Annotated[SecretStr, _token("xapp-")] | None = None
    """The app-level token for Socket Mode, `xapp-…`."""
    slack_signing_secret: Annotated[SecretStr, _token()] | None = None
    """For HTTP events."""
    slack_api_url: Annotated[str, _url("https", "http")] = "https://slack.com/api"
    """For GovSlack or a proxy."""
    http_host: str = "127.0.0.1"
    """The address for Slack's HTTP events."""
    http_port: int = Field(3000, ge=1, le=65535)
    """Their port."""

    discord_token: Annotated[SecretStr, _token()] | None = None
    """The bot's token."""
    discord_api_url: Annotated[str, _url("https", "http")] = "https://discord.com/api/v10"
    """For a proxy."""
    discord_gateway_url: Annotated[str, _url("wss", "ws")] = "wss://gateway.discord.gg"
    """For a proxy."""
    discord_shard_count: int = Field(1, ge=1, le=10_000)
    """Discord needs one for every 2,500 servers."""
    discord_shards: Annotated[range | None, NoDecode, PlainValidator(_parsed_by(_span))] = None
    """This process's shards, such as `0-3`. Unset: all."""

    moderators: str = ""
    """User ids that moderate every channel."""
    allow: Listed = AccessList()
    """Serve only these: `workspace:ID`, `channel:ID`, `role:ID`, `person:ID`. Unset: all."""
    deny: Listed = AccessList()
    """Never serve these."""
    trusted: Listed = AccessList()
    """Guests and channels with outsiders that may use shared documents, data and tools."""
    direct_messages: Literal["members", "anyone", "nobody"] = "members"
    """Whose direct messages are answered: `members`, `anyone` (as guests) or `nobody`."""
    questions_per_minute: int = Field(10, ge=1)
    """The most that one person may ask."""
    auto_answers_per_hour: int = Field(10, ge=1)
    """Questions that `auto_answer` takes up in one channel."""
    daily_tokens: int = Field(5_000_000, ge=0)
    """Tokens a day for the installation, background work included."""
    daily_tokens_per_channel: int = Field(2_000_000, ge=0)
    """The same for one channel."""
    daily_tokens_per_person: int = Field(1_500_000, ge=0)
    """The same for one person's questions."""
    prices: Annotated[Prices, NoDecode, PlainValidator(_parsed_by(Prices.parse))] = Prices()
    """Per million tokens: `MODEL=IN/OUT[/CACHE_READ/CACHE_WRITE]`. The last two default to 0.1 and 1.25 times IN."""
    currency: str = Field("USD", max_length=10)
    """The currency of those prices."""

    mcp_host: str = "127.0.0.1"
    """The address for MCP."""
    mcp_port: int = Field(0, ge=0, le=65535)
    """Its port. 0 is off."""
    mcp_url: Annotated[str, _url("https", "http")] | None = None
    """The URL that clients use, behind a reverse proxy."""
    mcp_token_days: float = Field(90, gt=0, le=3650)
    """A new token's life."""
    mcp_requests_per_minute: int = Field(300, ge=1)
    """For one person, in one process."""

    health_host: str = "127.0.0.1"
    """The address for monitoring."""
    health_port: int = Field(9464, ge=0, le=65535)
    """Its port. 0 is off."""
    log_format: Literal["text", "json"] = "text"
    """`json` logs lines of `{time, level, logger, message}`."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`. None logs messages or secrets."""
    database: Path | InstanceOf[PostgresUrl] = Field(
        default_factory=lambda: user_data_path("lorebot", appauthor=False) / "lorebot.db"
    )
    """A SQLite file or `postgresql://` URL. Unset: `lorebot.db` in the user's data folder."""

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
                    size=number(round(size / 1e6, 1)),
                    most=number(self.file_mb),
                )
            )

    def redact(self, text: str) -> str:
        secrets = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        server = self.database.secret if isinstance(self.database, PostgresUrl) else ""
        secrets += re.findall(r"://[^:]*:(.*)@", server) + re.findall(r"password=([^&]*)", server)
        for secret in filter(None, [*secrets, urlsplit(self.openai_base_url).password]):
            text = text.replace(secret, "[secret]") if len(secret) > 5 else text  # Ollama's users write "x" for a key
        return text
