"""`/lore data read NAME FORMAT`: loading a posted table again, with its numbers or dates read as stated."""

import re

from bot.commands.command import Call
from bot.datasets.columns import CHOICES
from bot.errors import ChatError, InputError
from bot.messages import CommandReply
from bot.text.markdown import plain
from bot.translation import tr
from memory_store.records import Item

REREAD = re.compile(r"read (.+) (\S+)", re.IGNORECASE)

_OPTIONS = {choice: option for option, choices in CHOICES.items() for choice in choices}


async def reread(call: Call, item: Item, choice: str) -> CommandReply:
    if choice not in _OPTIONS:
        raise ChatError(
            tr(
                "Write it as `/lore data read NAME FORMAT`, where FORMAT is one of: {formats}.",
                formats=", ".join(_OPTIONS),
            )
        )
    if not (attachment := await call.services.store.attachments.get(item.attachment_id or 0)):
        option = f"--{_OPTIONS[choice]} {choice}"
        raise ChatError(
            tr("Whoever runs me added {name}, and can add it with `{option}`.", name=plain(item.name), option=option)
        )
    reader, stated = call.services.attachment_reader, {_OPTIONS[choice]: choice}
    try:
        report = await reader.load_again(call.platform, call.channel, attachment, item, stated)
    except InputError as error:
        raise ChatError(tr("{name} stays as it was. {error}", name=plain(item.name), error=plain(str(error)))) from None
    return CommandReply(report, keeps_buttons=True)
