"""What a channel is told when the bot starts to remember it."""

from bot.config.settings import Settings


def notice(settings: Settings) -> str:
    sent = f"Messages are sent to {settings.provider} for answers and summaries" if settings.has_model else ""
    return (
        "From now on I remember what is said in this channel, so that you can ask me about it. "
        f"{sent or 'No message is sent to a language model'}, and whoever runs me can read what I keep. "
        "Members can also ask me about it in private, unless a moderator sets `/lore settings member_search off`. "
        "`/memory opt-out` keeps your messages out, and `/memory forget-me` erases them. A moderator can have me "
        "read the earlier history with `/memory backfill`. `/lore help` tells more."
    )
