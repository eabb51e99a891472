"""The interactive chat, by its keys."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

from adapters.terminal import chat as terminal
from adapters.terminal.conversation import Conversation, local_person, terminal_place
from tests.doubles.model import Reply
from tests.doubles.server import until

ENTER, UP, TAB, CTRL_C, CTRL_D = "\r", "\x1b[A", "\t", "\x03", "\x04"


@pytest.fixture
def type_in(chat, capsys):
    """Runs a chat in which each argument is typed at one prompt, and returns what it printed."""

    async def run(*entries, earlier=()):
        channel = await chat.store.channels.ensure(terminal_place("terminal"))
        conversation = Conversation(chat.inbox, channel, local_person("Ana"), time.time)
        with create_pipe_input() as keys, create_app_session(keys, DummyOutput()) as session:
            talking = asyncio.create_task(terminal.chat(conversation, earlier))
            for entry in entries:
                async with asyncio.timeout(30):
                    await prompted(session, talking)
                    answered = session.app.future
                    keys.send_text(entry)
                    await asyncio.wait([answered])
            await asyncio.wait_for(talking, 30)
        return capsys.readouterr().out

    return run


async def prompted(session, talking):
    """The history is loaded after the prompt appears."""
    while not (session.app and session.app.future and not session.app.future.done()):
        assert not talking.done(), talking.result()
        await asyncio.sleep(0.002)
    await session.app.current_buffer._load_history_task


async def test_a_conversation_is_remembered_and_ctrl_d_ends_it(type_in, model):
    out = await type_in(f"The vault is osprey.{ENTER}", ENTER, f"What is it called?{ENTER}", CTRL_D)
    assert out.split() == ["Noted,", "reply0001.", "Noted,", "reply0002."]
    assert all(words in model.answers[1].text for words in ("Ana", "osprey", "reply0001"))


@pytest.mark.parametrize("word", ["/quit", "Exit"])
async def test_a_word_of_goodbye_ends_it(type_in, model, word):
    assert await type_in(word + ENTER) == "" and model.answers == []


async def test_ctrl_c_drops_the_line_and_on_an_empty_one_says_how_to_leave(type_in, model):
    assert await type_in(f"Never mind{CTRL_C}", CTRL_D) == ""
    assert "Ctrl-D" in await type_in(CTRL_C, CTRL_D)
    assert model.answers == []


async def test_the_up_arrow_brings_back_lines_of_this_chat_and_of_earlier_ones(type_in, model):
    await type_in(f"{UP} Again.{ENTER}", f"{UP} And again.{ENTER}", CTRL_D, earlier=["Old.", "Latest."])
    assert "Latest. Again. And again." in model.answers[1].text


@pytest.mark.parametrize("line", [f"/lore he{TAB}", "/help", "/?", "/reset"])
async def test_a_completed_or_guessed_command_gets_the_help_with_no_model_call(type_in, model, line):
    assert "/memory reset" in await type_in(line + ENTER, CTRL_D) and model.answers == []


async def test_a_line_that_starts_with_a_path_is_a_message(type_in, model):
    await type_in(f"/tmp is full{ENTER}", CTRL_D)
    assert "/tmp is full" in model.answers[0].text


@pytest.mark.parametrize("keys", [ENTER, f"n{ENTER}", f"maybe{ENTER}", CTRL_C, CTRL_D])
async def test_anything_but_yes_erases_nothing_and_says_so(type_in, model, keys):
    out = await type_in(f"The vault is osprey.{ENTER}", f"/memory reset{ENTER}", keys, f"Well?{ENTER}", CTRL_D)
    assert "Cancelled" in out and "osprey" in model.answers[1].text


async def test_yes_confirms(type_in, model):
    out = await type_in(f"The vault is osprey.{ENTER}", f"/memory reset{ENTER}", f"Y{ENTER}", f"Well?{ENTER}", CTRL_D)
    assert "Erased 1 message" in out and "osprey" not in model.answers[1].text


@pytest.mark.parametrize(
    ("choice", "left"),
    [("2", ["osprey", "wren"]), ("1, 3", ["heron"]), ("all", []), ("1 9", ["osprey", "heron", "wren"])],
)
async def test_matches_to_forget_are_chosen_by_number(type_in, model, choice, left):
    birds = ["osprey", "heron", "wren"]
    said = [f"A vault is {bird}.{ENTER}" for bird in birds]
    await type_in(*said, f"/memory forget vault{ENTER}", choice + ENTER, f"Well?{ENTER}", CTRL_D)
    assert [bird for bird in birds if bird in model.answers[-1].text] == left


async def test_a_file_that_cannot_be_saved_does_not_end_the_chat(type_in, tmp_path):
    (tmp_path / "terminal.jsonl").symlink_to(tmp_path / "missing" / "file")
    out = await type_in(f"Hello.{ENTER}", f"/memory export{ENTER}", f"Still there?{ENTER}", CTRL_D)
    assert "Cannot save terminal.jsonl" in out and "reply0002" in out


@pytest.fixture
def start(model):
    processes = []
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job hands on an ignored one

    def run(**streams):
        env = os.environ | model.env() | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        processes.append(
            subprocess.Popen([sys.executable, "-m", "lorebot", "chat", "--user", "Ana"], env=env, **streams)
        )
        return processes[-1]

    yield run
    signal.signal(signal.SIGINT, inherited)
    for process in processes:
        with process:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_at_a_real_terminal_markdown_streams_and_ctrl_c_stops_only_the_answer(start, model):
    model.script(Reply("A **bold** start\x1b[2J, and the rest.", hold=threading.Event(), hold_after=28), "Second.")
    keyboard, device = os.openpty()
    process, screen = start(stdin=device, stdout=device, stderr=device), bytearray()
    os.set_blocking(keyboard, False)

    def wait_for(pattern):
        def shown():
            with suppress(BlockingIOError):
                screen.extend(os.read(keyboard, 1 << 16))
            return re.search(pattern, screen.decode(errors="replace"), re.DOTALL)

        until(shown, f"{pattern} on the screen", 60)

    try:
        wait_for("Ana>")
        os.write(keyboard, f"First?{ENTER}".encode())
        wait_for(r"A \x1b\[1mbold\x1b\[0m start")
        os.write(keyboard, b"Next?")
        process.send_signal(signal.SIGINT)
        wait_for(r"Stopped.*Ana>.*Next\?")
        assert screen.index(b"Stopped") < screen.index(b"Next?")  # what is typed ahead is not echoed into the draft
        os.write(keyboard, ENTER.encode())
        wait_for("Second.*Ana>")
        os.write(keyboard, CTRL_D.encode())
        assert process.wait(30) == 0
    finally:
        os.close(keyboard)
        os.close(device)
    assert b"\x1b[2J" not in screen and b"Traceback" not in screen and b"the rest" not in screen
    assert "First?" in model.answers[1].text and "A **bold** start" in model.answers[1].earlier[-1][1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_pipe_is_answered_line_by_line_and_ctrl_c_ends_the_wait_for_the_next(start):
    process = start(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdin.write(b"Hello?\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"Noted, reply0001.\n"
    process.stdin.write(b"x" * 200_000)  # more than a pipe holds, so it is reading when this returns
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130 and b"Traceback" not in process.stderr.read()
