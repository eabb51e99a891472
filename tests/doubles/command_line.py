"""The command line in a process of its own, forked from one that has imported the engine, which takes seconds."""

import multiprocessing
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["lorebot.cli.talk", "lorebot.cli.parser", "memory_store.sqlite.opening", "bot.llm.connect"]
)


def _main(arguments, env, cwd, streams):
    from lorebot.cli.main import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    with ExitStack() as stack:
        for number, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
            os.dup2(stack.enter_context(path.open(mode)).fileno(), number)
    sys.argv, sys.stdin = ["lorebot", *arguments], os.fdopen(0, encoding="utf-8")
    main()


def run(arguments, stdin, env):
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(stdin, "utf-8")
        process = _FORKS.Process(target=_main, args=(arguments, env, Path.cwd(), streams))
        process.start()
        process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(p.read_text("utf-8") for p in streams[1:]))
