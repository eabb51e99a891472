"""The command line, quick to take a process for dead: `python -m tests.doubles.hasty worker`."""

from bot.jobs.queued_runner import QueuedRunner
from lorebot.cli.main import main
from memory_store.postgres import queue

if __name__ == "__main__":
    queue.HEARTBEAT_SECONDS, queue.STALLED_SECONDS, QueuedRunner.resume_seconds = 0.5, 4, 1
    main()
