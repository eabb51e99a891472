"""Running a function in a process of its own, under caps on time and memory.

People's files and a model's queries go through here, so that none can hang the bot or bring it down.
"""

import asyncio
import json
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Self, TypeVar, cast

from bot.errors import InputError
from bot.execution import limits
from bot.execution.failures import cause_of
from bot.translation import current_language, number, speaking, tr

T = TypeVar("T")

_START = (
    "import sys, json; sys.path[:] = json.loads(sys.argv[1]); "
    "from bot.execution.child_process import serve; serve(int(sys.argv[2]))"
)
_PRIVATE = ("LOREBOT_", "OPENAI_", "SLACK_", "DISCORD_")
_LENGTH_BYTES = 8

_Reply = int | tuple[str | None, object]  # more seconds, or else the failure and the result


class ChildProcess:
    """Runs jobs in one child process, which starts on first use and again after a job has had to be stopped."""

    def __init__(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._child: Process | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()

    async def run(self, job: Callable[[], T], seconds: float) -> T:
        """Run a picklable job, such as a `partial` of a module's function. Any failure raises InputError.

        The job can add to its `seconds` with `limits.allow_more_time`.
        """
        try:
            async with asyncio.timeout(seconds) as timeout:
                await self._send(pickle.dumps((job, seconds, current_language())))
                while isinstance(reply := await self._receive(), int):
                    seconds += reply
                    timeout.reschedule(cast(float, timeout.when()) + reply)
        except BaseException as error:
            await self._stop()
            if isinstance(error, TimeoutError):
                # Translators: here and in the other errors and remarks on files, "it" is a file that somebody posted.
                cause = tr("It took longer than {seconds} s, and was stopped.", seconds=round(seconds))
                raise InputError(cause) from None
            if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                cause = tr(
                    "Its process crashed, as happens when it needs more than {size} MB of memory.",
                    size=number(self._megabytes),
                )
                raise InputError(cause) from None
            raise
        failure, result = reply
        if failure:
            raise InputError(failure)
        return cast(T, result)

    async def _send(self, request: bytes) -> None:
        if self._child is None:
            environment = {name: value for name, value in os.environ.items() if not name.startswith(_PRIVATE)}
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", _START, json.dumps(sys.path), str(self._megabytes)),
                env=environment | {"OPENBLAS_NUM_THREADS": "1"},  # each thread would reserve its own buffers
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,
            )
        assert self._child.stdin
        self._child.stdin.write(request)
        await self._child.stdin.drain()

    async def _receive(self) -> _Reply:
        assert self._child and self._child.stdout
        length = int.from_bytes(await self._child.stdout.readexactly(_LENGTH_BYTES))
        reply: _Reply = pickle.loads(await self._child.stdout.readexactly(length))
        return reply

    async def _stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()


def serve(megabytes: int) -> None:
    """Run the parent's jobs until it closes the pipe. This is the child's main function."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a program that a job starts must not keep the parent's pipe open
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # macOS refuses it
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    def send(reply: _Reply) -> None:
        data = pickle.dumps(reply)
        replies.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        replies.flush()

    def extend(seconds: int) -> None:
        _die_after(_die_after(0) + seconds)
        send(seconds)

    limits.CURRENT.set(limits.Limits(megabytes, extend))
    while requests.peek(1):
        job, seconds, language = pickle.load(requests)
        _die_after(seconds + 5)  # should the parent be killed meanwhile
        with speaking(language):
            outcome = _outcome(job, megabytes)
        _die_after(0)
        send(outcome)


def _die_after(seconds: float) -> float:
    """Set the alarm, or with 0 clear it. Return the time that the last one had left."""
    return 0 if sys.platform == "win32" else signal.setitimer(signal.ITIMER_REAL, seconds)[0]


def _outcome(job: Callable[[], T], megabytes: int) -> tuple[str | None, T | None]:
    try:
        return None, job()
    except MemoryError:
        return tr("It needs more than {size} MB of memory.", size=number(megabytes)), None
    except Exception as error:
        return cause_of(error), None
