"""Markdown as Discord messages."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import discord

from adapters.discord import forms
from adapters.tables import without_tables
from bot.messages import Button, CommandReply
from bot.platform import Post, posts_of
from bot.text import markdown
from bot.translation import tr

PART_LIMIT = 2000
ANYBODY = "*"  # as a button's owner
_LONGEST_ID = 100
_EMBED_LIMIT = 4096
_LINK = re.compile(r"https?://", re.IGNORECASE)


def layout(text: str) -> list[str]:
    return markdown.split(without_tables(text), PART_LIMIT)


def posts(text: str, notices: Sequence[str]) -> list[Post]:
    """Split a text and its notices into posts, none of whose links unfurls.

    The flag against previews would hide our embed too, so after a text with a link the notices get a post of their own.
    """
    texts, embeds = layout(text), markdown.split(without_tables("\n\n".join(notices)), _EMBED_LIMIT)
    return posts_of([*texts, ""] if texts and embeds and _LINK.search(texts[-1]) else texts, embeds)


def embeds_of(post: Post) -> list[discord.Embed]:
    return [discord.Embed(description=post.notices)] if post.notices else []


def without_embed(post: Post) -> Post:
    """Return a post with as much of its notices as fits below its text, for where the bot may not embed."""
    whole = f"{post.text}\n>>> {post.notices}".lstrip() if post.notices else post.text
    return Post(
        whole if len(whole) <= PART_LIMIT else whole[: max(PART_LIMIT - 1, len(post.text))].ljust(PART_LIMIT, "…")
    )


def notifying(text: str, id_: str | None, *, is_role: bool = False) -> tuple[str, discord.AllowedMentions]:
    """Return a post's content with a mention of one person or role, and the rule that lets it ping nobody else."""
    allowed = discord.AllowedMentions.none()
    if id_ is None:
        return text, allowed
    if is_role:
        allowed.roles = [discord.Object(id_)]
    else:
        allowed.users = [discord.Object(id_)]
    mention = f"<@&{id_}>" if is_role else f"<@{id_}>"
    return text + "\n" + tr("For {mention}", mention=mention), allowed


def messages_for(reply: CommandReply, person_id: str) -> Iterator[dict[str, Any]]:
    """Yield the `send` arguments for each message of a command's reply. Its buttons work only for that person."""
    offered = () if reply.form else reply.buttons  # a form shows at once, and needs no button to bring it
    buttons = [button for button in offered if len(f"{person_id} {button.command}") <= _LONGEST_ID]
    too_long = (button for button in offered if button not in buttons)
    # Translators: in place of a button. {label} is what the button would have said.
    written = [tr("{label}: mention me with `{command}`", label=b.label, command=b.command) for b in too_long]
    parts = posts("\n\n".join([reply.text, *written]), reply.notices)
    for n, part in enumerate(parts, 1):
        message: dict[str, Any] = {"content": part.text, "suppress_embeds": not part.notices}
        if offered:  # the flag tells an offer from the answer that it follows, when a lost post is looked for
            message["silent"] = True
        if part.notices:
            message["embeds"] = embeds_of(part)
        if n == len(parts) and reply.file:
            message["file"] = discord.File(io.BytesIO(reply.file.content), reply.file.name)
        if n == len(parts) and reply.form:
            message["view"] = forms.view(reply.form, person_id)
        if n == len(parts) and buttons:
            message["view"] = view_of(buttons, person_id)
        yield message


def view_of(buttons: Sequence[Button], owner: str) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for button in buttons:
        style = discord.ButtonStyle.danger if button.dangerous else discord.ButtonStyle.primary
        label = button.label[: forms.LONGEST_LABEL]
        view.add_item(discord.ui.Button(label=label, style=style, custom_id=f"{owner} {button.command}"))
    view.stop()  # a press is handled by its id alone, so the library need not keep the view
    return view
