"""The chat loop."""

import asyncio
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from rich.live import Live

from adapters.terminal.conversation import Conversation
from adapters.terminal.display import Draft, saved, show, text_of
from bot.commands import COMMANDS
from bot.messages import Answer, Button, Outcome

_GOODBYES = ("/quit", "/exit")


async def chat_from_pipe(conversation: Conversation) -> None:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        text = line.decode("utf-8-sig", errors="replace").strip()
        if text in _GOODBYES:
            return
        if text:
            show(text_of(await conversation.say(text)) + "\n")


async def chat(conversation: Conversation, earlier: Sequence[str]) -> None:
    """`earlier` fills the line history. There is no history file, since erasure could not reach one."""
    completer = WordCompleter([*(f"/{c.group} {c.name}" for c in COMMANDS), "/quit"], sentence=True)
    session: PromptSession[str] = PromptSession(
        history=InMemoryHistory(earlier), completer=completer, complete_while_typing=False, reserve_space_for_menu=0
    )
    while True:
        try:
            text = (await session.prompt_async([("bold", f"\n{conversation.person.name}> ")])).strip()
            if text in _GOODBYES:
                return
            while text:
                text = await _exchange(conversation, text)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


async def _exchange(conversation: Conversation, text: str) -> str:
    """Say one thing, and return the command of the button that is then chosen, if any."""
    with Live(Draft("_…_"), transient=True, refresh_per_second=12) as live:
        saying = asyncio.create_task(conversation.say(text, lambda draft: live.update(Draft(draft))))
        with _interrupt_cancels(saying):
            await asyncio.wait([saying])
    reply = Answer("_Stopped._", "refused") if saying.cancelled() else saying.result()
    if isinstance(reply, Outcome):
        show(saved(reply).text)
        return await _choose(reply.buttons) if reply.buttons else ""
    show(reply.text)
    return ""


@contextmanager
def _interrupt_cancels(task: asyncio.Task[Answer | Outcome]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    previous = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(task.cancel))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


async def _choose(buttons: Sequence[Button]) -> str:
    if len(buttons) == 1:
        question, choices = f"{buttons[0].label}? [y/N] ", dict.fromkeys(("y", "yes"), buttons[0])
    else:
        choices = {button.label.split()[-1].lower(): button for button in buttons}
        question = f"{buttons[0].label.split()[0]} which? [{'/'.join(choices)}, or Enter for none] "
    with suppress(KeyError, EOFError):
        return choices[(await PromptSession[str]().prompt_async(question)).strip().lower()].command
    return ""
