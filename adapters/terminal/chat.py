"""The chat loop."""

import asyncio
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence, Set
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.patch_stdout import patch_stdout
from prompt_toolkit.shortcuts import CompleteStyle
from rich.live import Live

from adapters.terminal.conversation import Conversation
from adapters.terminal.display import Draft, show, show_reply, text_of
from bot.commands import COMMANDS
from bot.errors import OperatorError
from bot.messages import Answer, Button, CommandReply
from bot.text.markdown import plain

_GOODBYES = ("/quit", "/exit")
_STOP_SECONDS = 2


async def chat_from_pipe(conversation: Conversation) -> None:
    # Unbuffered, since a thread that still waits in a buffered read would abort the interpreter as it exits.
    with io.FileIO(sys.stdin.fileno(), closefd=False) as lines:
        while line := await _next_line(lines):
            text = line.decode("utf-8-sig", errors="replace").strip()
            if text in _GOODBYES:
                return
            if text:
                show(text_of(await conversation.say(text)) + "\n")


async def _next_line(lines: io.FileIO) -> bytes:
    """Read a line in a daemon thread. Ctrl-C would have to wait for one of the event loop's threads."""
    line = Future[bytes]()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(lines.readline())
        except (OSError, ValueError) as error:
            line.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return await asyncio.wrap_future(line)


async def chat(conversation: Conversation, earlier: Sequence[str]) -> None:
    """Run the chat loop. `earlier` fills the line history, which has no file that erasure would miss."""
    session: PromptSession[str] = PromptSession(
        [("bold", f"\n{conversation.person.name}> ")],
        history=InMemoryHistory(earlier),
        completer=WordCompleter([*(f"/{c.group} {c.name}" for c in COMMANDS), "/quit"], sentence=True),
        complete_while_typing=False,
        complete_style=CompleteStyle.READLINE_LIKE,  # a menu has no room at the foot of the screen
    )
    while True:
        try:
            with patch_stdout():  # a warning from background work goes above the prompt
                text = (await session.prompt_async()).strip()
        except KeyboardInterrupt:
            if not session.default_buffer.text:
                show("_Ctrl-D or `/quit` leaves._")
            continue
        except EOFError:
            return
        if text.lower() in _GOODBYES or f"/{text.lower()}" in _GOODBYES:
            return
        if text:
            await _exchange(conversation, text)


async def _exchange(conversation: Conversation, text: str, pending: Set[str] = frozenset()) -> None:
    """Send one message, and then run the commands of the buttons that are chosen, but for offers `pending` already."""
    with _without_echo(), Live(Draft("_…_"), transient=True, refresh_per_second=12) as live:
        saying = asyncio.create_task(conversation.say(text, lambda draft: live.update(Draft(draft))))
        with _interrupt_stops(conversation, saying):
            await asyncio.wait([saying])
    reply = Answer("_Stopped._", "refused") if saying.cancelled() else saying.result()
    try:
        show_reply(reply)
    except OperatorError as error:
        show(plain(str(error)))
    offers = [each for each in reply.offers if each.text not in pending] if isinstance(reply, Answer) else [reply]
    for offer in offers:
        if offer is not reply:
            show(offer.text)
        for button in await _choose(offer.buttons) if offer.buttons else ():
            await _exchange(conversation, button.command, pending | {each.text for each in offers})


@contextmanager
def _without_echo() -> Iterator[None]:
    """Turn off the terminal's echo: an echoed key would move the cursor, and leave part of the draft behind."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    usual, quiet = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    quiet[3] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, usual)


@contextmanager
def _interrupt_stops(conversation: Conversation, task: asyncio.Task[Answer | CommandReply]) -> Iterator[None]:
    """Have Ctrl-C run `/lore stop`, which keeps what was written. What that does not stop is cancelled."""

    async def stop() -> None:
        reply = await conversation.say("/lore stop")
        await asyncio.wait([task], timeout=0 if isinstance(reply, CommandReply) and reply.failed else _STOP_SECONDS)
        task.cancel()

    loop = asyncio.get_running_loop()
    previous = signal.signal(signal.SIGINT, lambda *_: asyncio.run_coroutine_threadsafe(stop(), loop))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


async def _choose(buttons: Sequence[Button]) -> list[Button]:
    if len(buttons) == 1:
        question, choices = f"{buttons[0].label}? [y/N] ", dict.fromkeys(("y", "yes"), buttons[0])
    else:
        choices = {button.label.split()[-1].lower(): button for button in buttons}
        question = f"{buttons[0].label.split()[0]} which? [one or more of {' '.join(choices)}; Enter for none] "
    words: list[str] = []
    with suppress(EOFError, KeyboardInterrupt):
        words = (await PromptSession[str]().prompt_async(question)).lower().replace(",", " ").split()
    if words and all(word in choices for word in words):
        return list(dict.fromkeys(choices[word] for word in words))
    show("_Cancelled._")
    return []
