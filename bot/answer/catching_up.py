"""Answering "what did I miss?" without a model: the period that is meant, and its main conversations."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.answer.exchanges import Exchange, shortened, talk_among
from bot.context.query import Span
from bot.text import dates
from memory_store.conversations import PAUSE, fingerprint
from memory_store.records import Message, ReadAccess
from memory_store.store import Store

_DEFAULT_DAYS = 7
_MOST_MESSAGES = 1000  # of each channel, the latest
_CONVERSATIONS, _LINES = 4, 3
_LEAST_OF_THE_BEST = 0.15  # a conversation with a smaller share of the best weight is small talk
_ROUND = 4  # people who each speak once, as in a standup
_DAYS = {"day": 1, "week": 7, "month": 30}
_COUNTS = {"two": 2, "couple of": 2, "three": 3, "few": 3}
_STRETCH = re.compile(rf"\b(?:past|the last|last(?= \S+ \w+s\b)) (?:(\d{{1,3}}|{'|'.join(_COUNTS)}) )?(day|week|month)")
_WEEKDAY = re.compile(rf"\b(since|on) ({'|'.join(dates.WEEKDAYS)})\b")


def period_in(text: str, now: datetime) -> Span:
    """Return the period that a question names, up to now. If it names none, return the last seven days."""
    end, days = now.timestamp(), _DEFAULT_DAYS
    if stretch := _STRETCH.search(text.lower()):
        days = (_COUNTS.get(stretch[1]) or int(stretch[1] or 1)) * _DAYS[stretch[2]]
    elif spans := [span for span in dates.spans_in(text, now, [now.year - 1, now.year], exact=True) if span[0] <= end]:
        return max(spans)[0], min(max(spans)[1], end)
    elif weekday := _WEEKDAY.search(text.lower()):
        day = now.date() - timedelta((now.weekday() - dates.WEEKDAYS.index(weekday[2])) % 7 or 7)
        last = end if weekday[1] == "since" else dates.midnight(day + timedelta(1), now.tzinfo)
        return dates.midnight(day, now.tzinfo), last
    return dates.midnight(now.date() - timedelta(days), now.tzinfo), end


async def main_conversations(store: Store, access: ReadAccess, period: Span) -> tuple[list[Exchange], int]:
    """Return a period's most discussed conversations, oldest first, and how many others it had."""
    found: list[list[Message]] = []
    for channel in access.channels:
        _, latest = await store.summaries.said(channel.id, *period, _MOST_MESSAGES)
        talk = await talk_among(store, latest)
        found += _conversations([message for message in reversed(latest) if message in talk])
    best = sorted(found, key=_weight, reverse=True)[:_CONVERSATIONS]
    main = [messages for messages in best if _weight(messages) >= _LEAST_OF_THE_BEST * _weight(best[0])]
    main.sort(key=lambda messages: messages[0].time)
    exchanges = [Exchange({message: n for n, message in enumerate(messages)}, _subject(messages)) for messages in main]
    return [shortened(exchange, _LINES) for exchange in exchanges], len(found) - len(main)


def _conversations(oldest_first: Sequence[Message]) -> list[list[Message]]:
    """Group one channel's messages by thread, and the rest by pauses. Of a bot's repeats, keep the latest."""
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
    return [*threads.values(), *stretches] or list(alerts.values())


def _weight(messages: Sequence[Message]) -> float:
    """Score a conversation by how much was said in it and by how many. A round of statuses is not a discussion."""
    people = len({message.speaker for message in messages if not _by_a_bot(message)})
    if people >= max(_ROUND, len(messages) - 1) and not messages[-1].thread:
        return 0
    lengths = sorted(min(len(message.text), 300) for message in messages)
    return math.sqrt(min(people, _ROUND)) * sum(lengths[-5:]) * (1.5 if messages[-1].thread else 1)


def _subject(messages: Sequence[Message]) -> Message:
    """Return the message that shows what a conversation is about: a thread's opening, or the first long one."""
    longest = max(len(message.text) for message in messages)
    return next(message for message in messages if messages[-1].thread or 2 * len(message.text) >= longest)


def _by_a_bot(message: Message) -> bool:
    return bool(message.author and message.author.is_bot)
