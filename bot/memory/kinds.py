"""The kinds of memory that a channel can choose. Each is a view of the same stored messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.config.channel_settings import ChannelSettings, MemoryKind
from memory_store.records import Message

_CURRENT_SECONDS, _DAY = 7200, 86_400
_LINES_OF_THE_DAY, _LEAST_LINES = 12, 2
_LINES_FOR_PRONOUNS = 6

# Chooses among messages, newest first, given the channel's settings and the time.
Choice = Callable[[Sequence[Message], ChannelSettings, float], Sequence[Message]]


def _all(messages: Sequence[Message], settings: ChannelSettings, now: float) -> Sequence[Message]:
    return messages


def _last_exchanges(messages: Sequence[Message], settings: ChannelSettings, now: float) -> Sequence[Message]:
    """Keep the last exchanges. An exchange is somebody's message, with the bot's reply if there was one."""
    starts = [n for n, message in enumerate(messages) if message.author]
    return messages[: starts[settings.window - 1] + 1] if len(starts) >= settings.window else messages


def _unsummarised(messages: Sequence[Message], settings: ChannelSettings, now: float) -> Sequence[Message]:
    return [message for message in messages if not message.summarised]


def _last_few(messages: Sequence[Message], settings: ChannelSettings, now: float) -> Sequence[Message]:
    return [message for n, message in enumerate(messages) if n < _LINES_FOR_PRONOUNS or not message.facts_extracted]


def _still_current(messages: Sequence[Message], settings: ChannelSettings, now: float) -> Sequence[Message]:
    """Keep all of the last hours, less of the last day, and next to nothing of older talk."""
    return [
        message
        for n, message in enumerate(messages)
        if n < _LEAST_LINES or now - message.time < (_DAY if n < _LINES_OF_THE_DAY else _CURRENT_SECONDS)
    ]


@dataclass(frozen=True, kw_only=True)
class Kind:
    recent: Choice = _all  # of the channel's latest talk
    turns: Choice = _all  # of the conversation under way
    keeps_thread: bool = True  # whatever `turns` chooses
    is_raw: bool = False  # it is the latest messages and nothing else, with no `token_limit`
    has_summary: bool = False
    fact_steps: int = 0  # how far facts may be from what the question names
    is_selective: bool = False  # what does not bear on the question gets little room

    @property
    def has_triples(self) -> bool:
        return self.fact_steps > 1


KINDS: dict[MemoryKind, Kind] = {
    "combined": Kind(recent=_still_current, has_summary=True, fact_steps=1, is_selective=True),
    "buffer": Kind(is_raw=True),
    "window": Kind(recent=_last_exchanges, turns=_last_exchanges, keeps_thread=False, is_raw=True),
    "summary": Kind(recent=_unsummarised, turns=_unsummarised, has_summary=True),
    "summary-buffer": Kind(has_summary=True),
    "entity": Kind(recent=_last_few, turns=_last_few, fact_steps=1),
    "knowledge-graph": Kind(recent=_last_few, turns=_last_few, fact_steps=2),
}
