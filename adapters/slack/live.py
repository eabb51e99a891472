"""Slack's part in `lorebot doctor --live`. No socket is opened, so a running bot loses no event to it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.slack.connection import signed_in
from bot.config.settings import Settings
from bot.platform import LiveTarget


@asynccontextmanager
async def open_target(settings: Settings) -> AsyncIterator[LiveTarget]:
    async with signed_in(settings) as slack:
        yield LiveTarget(
            platform=slack.platform,
            own_id=slack.identity.user_id,
            places=await slack.platform.places(),
            delete_upload=lambda _, file_id: slack.api.call("files.delete", file=file_id),
            is_streaming=slack.platform.is_streaming,
            read_remedy="Give the app the scopes in `lorebot manifest`, and reinstall it.",
            write_remedy="Check that the app has the scope chat:write, and that the channel lets it post.",
            upload_remedy="Check that the app has the scope files:write, and that the workspace allows uploads.",
        )
