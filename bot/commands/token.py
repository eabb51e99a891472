"""`/lore token`: making, listing and revoking one's tokens for the MCP server."""

import json
from datetime import datetime

from bot.commands.command import Argument, Call, Command, Suggestion, ask_first, suggested
from bot.errors import ChatError
from bot.mcp import holders
from bot.messages import CommandReply
from bot.platform import PlatformError
from bot.translation import day, tr, tr_later, tr_n
from memory_store.answers.usage import DAY
from memory_store.chat.tokens import Token

_MOST = 10  # for one person


async def _token(call: Call) -> CommandReply:
    if call.platform.is_operator:
        raise ChatError(tr("On this machine you need no token. Have your agent run `lorebot mcp --all-channels`."))
    match call.argument.lower().split():
        case []:
            return await _make(call)
        case ["list"]:
            return await _list(call)
        case ["revoke"]:
            return await _revoke(call, None)
        case ["revoke", id_]:
            return await _revoke(call, id_)
    raise ChatError(tr("Write it as `/lore token`, `/lore token list` or `/lore token revoke [ID]`."))


async def _make(call: Call) -> CommandReply:
    settings = call.services.settings
    if not settings.mcp_port:
        raise ChatError(tr("My MCP server is off, so I make no tokens. Whoever runs me can set `LOREBOT_MCP_PORT`."))
    try:
        await holders.admit(call.services, call.platform, call.channel.workspace, call.person.id)
    except PlatformError:
        raise ChatError(tr("I could not check that you are a member. Try again in a minute.")) from None
    if len(await _own(call)) >= _MOST:
        raise ChatError(
            tr_n(
                "You have {n} token already. See `/lore token list`, and revoke one first.",
                "You have {n} tokens already. See `/lore token list`, and revoke one first.",
                _MOST,
            )
        )
    secret, token = await call.services.store.tokens.make(call.channel, call.person.id, settings.mcp_token_days * DAY)
    url, bearer = settings.mcp_address, f"Bearer {secret}"
    server = json.dumps({"lorebot": {"type": "http", "url": url, "headers": {"Authorization": bearer}}})
    paragraphs = (
        tr("Your token is `{secret}`", secret=secret),
        tr(
            "Whoever has it can read all that I remember of your channels and our direct messages, so keep it to "
            "yourself. I show it only once. It works until {date}, or `/lore token revoke {id}`.",
            date=_day(call, token.expires),
            id=token.id,
        ),
        tr("For Claude Code:")
        + f'\n```\nclaude mcp add --transport http lorebot {url} --header "Authorization: {bearer}"\n```',
        tr("For `mcp.json`, under `mcpServers` in Cursor or `servers` in VS Code:") + f"\n```\n{server[1:-1]}\n```",
    )
    return CommandReply("\n\n".join(paragraphs), confidential=True)


async def _list(call: Call) -> CommandReply:
    lines = [
        # Translators: of an access token.
        f"- `{t.id}`: " + tr("made {date}, works until {end}", date=_day(call, t.made), end=_day(call, t.expires))
        for t in await _own(call)
    ]
    text = "\n".join([tr("Your tokens:"), *lines, "", tr("`/lore token revoke ID` ends one.")])
    return CommandReply(text if lines else tr("You have no token."), confidential=True)


async def _revoke(call: Call, id_: str | None) -> CommandReply:
    tokens = [token for token in await _own(call) if id_ in (None, token.id)]
    if not tokens:
        raise ChatError(
            tr("You have no such token. `/lore token list` shows their ids.") if id_ else tr("You have no token.")
        )
    if len(tokens) > 1 and not call.confirmed:
        return ask_first(
            tr_n("This ends all {n} of your tokens.", "This ends all {n} of your tokens.", len(tokens)),
            # Translators: a button, of at most 75 characters.
            tr("Revoke"),
            "/lore token revoke",
        )
    for token in tokens:
        await call.services.store.tokens.revoke(token)
    # Translators: access tokens, not a language model's.
    return CommandReply(tr_n("Revoked {n} token.", "Revoked {n} tokens.", len(tokens)))


async def _own(call: Call) -> list[Token]:
    return await call.services.store.tokens.valid(call.channel.platform, call.person.id)


def _day(call: Call, time: float) -> str:
    return day(datetime.fromtimestamp(time, call.zone))


async def _suggest(call: Call) -> list[Suggestion]:
    return suggested(["list", "revoke", *(f"revoke {token.id}" for token in await _own(call))])


# Translators: at most 100 characters.
_ACTION = Argument("action", tr_later("list, or revoke with or without an id"), required=False, suggest=_suggest)
TOKEN = Command(
    # Translators: at most 100 characters.
    "lore",
    "token",
    tr_later("Let your own agent read my memory, over MCP"),
    _token,
    _ACTION,
    confirms=True,
)
