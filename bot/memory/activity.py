"""Finding what matters most in a period: the messages that mention somebody, and the main conversations."""

import math
from collections.abc import Collection, Sequence

from bot.context.query import Span
from memory_store.chat.conversations import PAUSE, fingerprint
from memory_store.reader import Reader
from memory_store.records import Member, Message
from memory_store.search import analyser

_ROUND = 4  # people who each speak once, as in a standup
_MESSAGES_IN_ALL, _MOST_MESSAGES, _FEWEST_MESSAGES = 4000, 1000, 30
_MOST_NAMES = 3


def messages_per_channel(channels: int) -> int:
    """Return how many of each channel's latest messages are looked at."""
    return max(_FEWEST_MESSAGES, min(_MOST_MESSAGES, _MESSAGES_IN_ALL // (channels or 1)))


async def mentions_of(
    reader: Reader, asker: Member | None, channel_ids: Collection[int], period: Span
) -> list[Message]:
    """Return others' messages that name the asker, newest first, and those with an @ before the others."""
    if asker is None or not channel_ids:
        return []
    # Somebody may have another nickname in each server.
    names = list(dict.fromkeys([asker.name, *await reader.names_of(channel_ids, asker.person_id)]))
    found: dict[Message, bool] = {}
    for name in filter(str.strip, names[:_MOST_NAMES]):
        first = name.split()[0]
        is_a_word = not analyser.terms(first)  # such as "Will", which is a name only after an @
        for message in await reader.naming(channel_ids, period, asker.person_id, first, _MOST_MESSAGES):
            with_at = f"@{name}".casefold() in message.text.casefold()
            if (with_at or not is_a_word) and analyser.finder(message.text)(first):
                found[message] = with_at or found.get(message, False)
    return sorted(found, key=lambda message: (found[message], message.time), reverse=True)


def conversations_in(oldest_first: Sequence[Message]) -> list[list[Message]]:
    """Group a channel's messages by thread or by pauses, the most discussed first. Of a bot's repeats, keep one."""
    threads: dict[str, list[Message]] = {message.thread: [] for message in oldest_first if message.thread}
    alerts: dict[int, list[Message]] = {}
    stretches: list[list[Message]] = []
    for message in oldest_first:
        if (thread := message.thread or message.external_id) in threads:
            threads[thread].append(message)
        elif _by_a_bot(message):
            alerts[fingerprint(message.channel_id, message.text[:300])] = [message]
        elif stretches and message.time - stretches[-1][-1].time < PAUSE:
            stretches[-1].append(message)
        else:
            stretches.append([message])
    return sorted([*threads.values(), *stretches] or alerts.values(), key=weight, reverse=True)


def weight(messages: Sequence[Message]) -> float:
    """Score a conversation by how much was said in it and by how many. A round of statuses is not a discussion."""
    people = len({message.speaker for message in messages if not _by_a_bot(message)})
    if people >= max(_ROUND, len(messages) - 1) and not messages[-1].thread:
        return 0
    lengths = sorted(min(len(message.text), 300) for message in messages)
    return math.sqrt(min(people, _ROUND)) * sum(lengths[-5:]) * (1.5 if messages[-1].thread else 1)


def subject(messages: Sequence[Message]) -> Message:
    """Return the message that shows what a conversation is about: a thread's opening, or the first long one."""
    longest = max(len(message.text) for message in messages)
    return next(message for message in messages if messages[-1].thread or 2 * len(message.text) >= longest)


def _by_a_bot(message: Message) -> bool:
    return bool(message.author and message.author.is_bot)
