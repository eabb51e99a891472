"""Telling, by a few rules, whether a message asks the whole channel something, and whether somebody has answered."""

import re
from collections.abc import Iterable, Sequence

from bot.context.query import terms_in
from bot.text.file_marks import without_file_marks
from memory_store.records import Message
from memory_store.search import analyser

FOLLOWING_SECONDS = 600  # within which an answer outside any thread follows its question

_LONGEST = 2000  # characters that are read
_FOLLOWING = 3  # messages
_SHORTEST = 4  # words, of a question with only one term
_FORUM_POST = "[post: "
_URL = re.compile(r"https?://\S+")
_ASKS = re.compile(
    r"[?？؟]|(?:^|[.,!] )(?:how (?:do|can|to|would|should)|(?:what|where|why|which) (?:is|are|do|does|can)|is there)\b"
    r"|\b(?:(?:any|some)(?:one|body) (?:know|help|seen)|any ideas?|need (?:some )?help|please help)\b",
    re.I,
)
_SMALL_TALK = frozenset(
    analyser.terms(
        "hi hello hey morning afternoon evening night thanks please help question ask anyone anybody everyone "
        "everybody someone somebody guys folks people today tonight tomorrow weekend noon lunch dinner breakfast "
        "coffee beer "
        "drinks going doing good great ok okay right really lol around idea know think want get grab fancy post"
    )
)
_CALLED = re.compile(r"^(?:(?:hi|hey|hello|thanks),? )?@?([^\s:,][^:,\n]{0,39})[:,]|, @?([^,?\n]{1,40})\?\s*+$", re.I)
_NOT = r"(?: ?not|n?['’]t| never)(?: \w{1,12}ly)?"
_SOURCE = (
    r"(?:\b(?:docs?|document(?:s|ation)?|pages?|passages?|sources?|threads?|messages?|posts?|guide|manual|discussion"
    r"|conversation|context|it|they|that|this|but|and)|\[[md]?\d{1,6}[^\]\n]{0,400}\])"
)
_TELLS = r"(?:answer|address|cover|describe|discuss|explain|mention|say|specify|state)s?\b"
_ADMISSIONS = (
    r"^\W{0,4}no[ _]answer\b",
    rf"\b(?:I|we) (?:do|did|can|could){_NOT} (?:know|find|see|answer|tell|say|confirm)\b",
    r"\bI (?:found|have|see) (?:nothing|no (?:record|information|answer))\b|\b(?:is|are) silent on\b",
    rf"{_SOURCE} (?:(?:do|does|did){_NOT}|never) {_TELLS}",
    rf"\b(?:nothing (?:here|in \w+ \w+)|(?:none|neither) of \w+(?: \w+)?) {_TELLS}",
    rf"\b(?:is|are|was|were){_NOT} (?:answered|addressed|mentioned|explained|documented)\b",
    r"\b(?:says? nothing|no (?:mention|information)) (?:about|of|on)\b",
    r"\b(?:is|was) (?:about|for) (?:a different|another) (?:error|issue|problem|question|topic)\b",
)
_NO_ANSWER = re.compile("|".join(_ADMISSIONS), re.I)


def asks(text: str) -> bool:
    return bool(_ASKS.search(_URL.sub("", text[:_LONGEST])))


def is_open_question(text: str) -> bool:
    """Whether a text is a question or a forum post, and about more than small talk."""
    text = without_file_marks(text)[:_LONGEST]
    if not (asks(text) or text.startswith(_FORUM_POST)):
        return False
    terms = set(terms_in(text))
    topic = terms - _SMALL_TALK
    if len(topic) == 1:
        return any(map(str.isdigit, min(topic))) or (topic == terms and len(analyser.words(text)) >= _SHORTEST)
    return bool(topic)


def topic_terms(text: str) -> set[str]:
    return set(terms_in(text[:_LONGEST])) - _SMALL_TALK


def is_put_to(text: str, names: Iterable[str]) -> bool:
    """Whether a text calls on one of these people, as in "Ana: is it ready?" or "is it ready, Ana?"."""
    text = text[:_LONGEST]
    called = {analyser.fold(found[1] or found[2]).strip() for found in _CALLED.finditer(text)}
    called.update(analyser.fold(name) for name in re.findall(r"(?<!\w)@(\w+)", text))
    return any(not called.isdisjoint([name, *name.split()[:1]]) for name in map(analyser.fold, names))


def admits_no_answer(reply: str) -> bool:
    """Whether a reply says that its writer, or the source that it cites, does not have the answer."""
    return "NO_ANSWER" in reply or bool(_NO_ANSWER.search(reply[:_LONGEST]))


def is_answered(question: Message, later: Sequence[Message]) -> bool:
    """Whether another person has answered a question, given the messages that follow it, oldest first.

    A reply counts. So does a message soon after it that is put to the asker, or that states something on its topic.
    """
    asker, topic, flat = question.author, topic_terms(question.text), 0
    for message in later:
        if not (asker and message.author) or message.author.is_bot or message.author.id == asker.id:
            continue
        if question.external_id in (message.thread, message.reply_to):
            return True
        if message.thread != question.thread or message.reply_to or message.time - question.time > FOLLOWING_SECONDS:
            continue
        flat += 1
        if is_put_to(message.text, [asker.name]):
            return True
        if flat <= _FOLLOWING and not asks(message.text) and topic & topic_terms(message.text):
            return True
    return False
