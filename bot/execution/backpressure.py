"""Holding answers back in a flood. A message must be acknowledged within seconds, and an answer can wait."""

import asyncio

from memory_store.store import Store

_FLOOD = 30  # messages that are waiting for their commit
_PAUSE_SECONDS, _MOST_PAUSES = 0.05, 60


async def let_messages_pass(store: Store) -> None:
    for _ in range(_MOST_PAUSES):
        if store.messages.arriving < _FLOOD:
            return
        await asyncio.sleep(_PAUSE_SECONDS)
