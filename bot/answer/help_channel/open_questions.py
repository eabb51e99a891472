"""Telling whether a message asks the whole channel something, and whether somebody has answered."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache

from bot.answer.help_channel.classifiers import examples
from bot.embedding.classifier import Scores
from bot.services import Services
from bot.text.file_marks import without_file_marks
from bot.text.language import says
from memory_store.records import Message
from memory_store.search import analyser, languages

FOLLOWING_SECONDS = 600  # within which an answer outside any thread follows its question

# Scores of the classifier. `benchmarks/questions.py` shows what these let through.
_LEAD = 0.05  # over the other labels, for a question that has no question mark
_SMALL_TALK = 0.5  # the least that outweighs a question mark

_LONGEST = 2000  # characters that are read
MOST_SCORED = 500  # messages, which take a few seconds
_FOLLOWING = 3  # messages
_FORUM_POST = "[post: "
_URL = re.compile(r"https?://\S+")
_QUESTION_MARK = re.compile("[?¿？﹖؟՞፧\u037e⁇⁈⁉‽❓❔]")  # the escape is Greek's, which looks like a semicolon
_CALLED = re.compile(r"^(?:\w{1,12}, (?=[^:,\n]{1,40}:))?@?([^\s:,][^:,\n]{0,39}?)[:,：，、،]")
_CALLED_LAST = re.compile(r"[,，、،] ?@?([^,?\n]{1,40}?) ?[?？؟]\s*+$")


@dataclass(frozen=True)
class Questions:
    """Tells the questions among some messages. One that the encoder has not scored goes by its question mark."""

    scores: Mapping[int, Scores]  # by the message's id

    @classmethod
    async def among(cls, services: Services, messages: Iterable[Message]) -> "Questions":
        """Have the encoder score the last few hundred of the messages that people wrote."""
        read = [message for message in messages if message.author and not message.author.is_bot][-MOST_SCORED:]
        scores = await services.message_kinds.scores_for([message.text for message in read])
        return cls({message.id: found for message, found in zip(read, scores, strict=True) if found})

    def asks(self, message: Message) -> bool:
        return asks(message.text, self.scores.get(message.id))

    def is_open(self, message: Message) -> bool:
        return is_open_question(message.text, self.scores.get(message.id))

    def is_small_talk(self, message: Message) -> bool:
        return _is_small_talk(message.text, self.scores.get(message.id))


def asks(text: str, scores: Scores | None) -> bool:
    """Whether a text has a question mark, or the encoder takes it for a question. In English its words must agree."""
    text = _URL.sub("", text[:_LONGEST])
    if _QUESTION_MARK.search(text):
        return True
    if not scores or scores["question"] - _LEAD < max(scores["statement"], scores["small_talk"]):
        return False
    return not languages.may_be_english(text) or says(text, "question")


def is_open_question(text: str, scores: Scores | None) -> bool:
    """Whether a text is a question or a forum post, and about more than small talk."""
    return (asks(text, scores) or text.startswith(_FORUM_POST)) and not _is_small_talk(text, scores)


def _is_small_talk(text: str, scores: Scores | None) -> bool:
    topic = topic_terms(text)
    if scores:
        return not topic or scores["small_talk"] >= max(_SMALL_TALK, scores["question"])
    return not topic or (len(topic) == 1 and not _small_talk_terms().isdisjoint(analyser.terms(text[:_LONGEST])))


def topic_terms(text: str) -> set[str]:
    """Return a text's terms, but for those of the examples of small talk."""
    return set(analyser.terms(without_file_marks(text[:_LONGEST]).removeprefix(_FORUM_POST))) - _small_talk_terms()


@cache
def _small_talk_terms() -> frozenset[str]:
    return frozenset(term for text in examples()["messages"]["small_talk"] for term in analyser.terms(text))


def called_by(names: Iterable[str]) -> set[str]:
    """Return the whole and the first names of some people, for `is_put_to`."""
    return {each for name in map(analyser.plain, names) for each in (name, *name.split()[:1])}


def is_put_to(text: str, people: Set[str]) -> bool:
    """Whether a text calls on one of some people, as in "Ana: is it ready?" or "is it ready, Ana?"."""
    text = text[:_LONGEST]
    called = [*_CALLED_LAST.findall(text), *re.findall(r"(?<!\w)@(\w+)", text)]
    for opening in _CALLED.findall(text):
        called += [opening, opening.partition(" ")[2]]  # a greeting may come first
    return any(analyser.plain(name).strip() in people for name in called)


def _responses(question: Message, later: Iterable[Message]) -> Iterator[Message]:
    """Yield other people's replies to a question, and what they said beside it soon after."""
    for message in later:
        if question.author and message.author and not message.author.is_bot and message.author.id != question.author.id:
            is_beside = message.thread == question.thread and not message.reply_to
            if _replies_to(question, message) or (is_beside and message.time - question.time <= FOLLOWING_SECONDS):
                yield message


def is_answered(question: Message, later: Sequence[Message]) -> bool:
    """Whether another person has answered a question, given the messages that follow it, oldest first.

    A reply counts. So does a message soon after it that is put to the asker, or is on its topic with no question mark.
    """
    topic, asker = topic_terms(question.text), called_by([question.author.name] if question.author else [])
    return any(
        _replies_to(question, message)
        or is_put_to(message.text, asker)
        or (n < _FOLLOWING and not asks(message.text, None) and not topic.isdisjoint(topic_terms(message.text)))
        for n, message in enumerate(_responses(question, later))
    )


def _replies_to(question: Message, message: Message) -> bool:
    return question.external_id in (message.thread, message.reply_to)
