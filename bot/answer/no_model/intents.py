"""Telling what kind of message was sent, by a few rules for English, when there is no model to read it."""

import re
from typing import Literal

from bot.answer.no_model.statements import states_something
from bot.context.query import terms_in
from bot.text.dates import WEEKDAYS
from bot.text.file_marks import without_file_marks
from memory_store.search import analyser

Intent = Literal["greeting", "thanks", "help", "catch-up", "schedule", "summary", "task", "statement", "question"]

_LONGEST = 2000  # characters that are read
_SHORTEST_STATEMENT = 3  # words; fewer are words to search for
_HELLO = r"hi|hiya|hello|hey|howdy|yo|good (?:morning|afternoon|evening)"
_THANKS = r"thanks|thank you|thx|ty|cheers|ok|okay|cool|great|nice|perfect|got it|bye|goodbye|never mind"
_PADDING = r"there|all|everyone|team|bot|lorebot|again|a lot|so much|very much|many|that helps|that helped"
_GREETING = re.compile(rf"(?:(?:{_HELLO}|{_THANKS}|{_PADDING}|morning|how are you|how s it going) )++")
_ONLY_THANKS = re.compile(rf"\b(?:{_THANKS})\b")
_OPENING = re.compile(rf"(?:(?:{_HELLO}|{_THANKS}|lorebot|so|and|please|(?:can|could|would|will) you) )*+")
_HELP = re.compile(
    r"(?:(?:i need |can i get )?help(?: me)?|commands|(?:who|what) are you|what (?:else )?(?:can|do) you do"
    r"|what can i (?:ask|do)(?: you)?|how (?:do you|does this) work|how do i use (?:you|this)"
    r"|how can you help(?: me)?)(?: please| here| for me)? "
)
_SCHEDULE = re.compile(
    r"remind (?!(?:me|us) (?:again )?(?:what|who|why|how|where|which|when|of) )"
    r"|set (?:up )?an? (?:reminder|alarm|timer) "
    r"|schedule (?:an?|the|this|that) |(?:(?:every|each) (?:\w+ ){1,5})?(?:post|send|ping) (?:me|us|an?|the) "
)
_SUMMARY = re.compile(r"(?:summari[sz]e|sum up|recap|tl ?dr|(?:give me |write )?(?:an? )?summary) ")
_TASK = re.compile(
    r"(?:translate|rewrite|rephrase|proofread|calculate|compose|brainstorm|generate) "
    r"|(?:write|draft|draw|plot|create|make) (?:me|us|an?|some) |tell me a (?:joke|story) "
)
_MISSED = re.compile(r"(?:what (?:did|have) (?:i|we)|anything i) miss(?:ed)? |catch (?:me|us) up |fill me in ")
_NEWS = re.compile(r"what (?:s |is |has |was )?(?:been )?(?:happened|happening|new|going on) |any(?:thing)? news? ")
_TOPIC = re.compile(r"\b(?:about|regarding|with|on (?!holiday|vacation|leave|\w+day|\d))")
_PERIOD_TERMS = frozenset(
    analyser.terms(
        f"{' '.join(WEEKDAYS)} january february march april may june july august september october november december "
        "today yesterday last past since ago day week month two three lately recently away channel s"
    )
)
_REFERS_BACK = re.compile(
    r"\A(?:and|but|so|what about|how about)\b|\b(?:he|him|his|she|her|they|them|their|its?|that|this)\b", re.IGNORECASE
)
_ASKS = re.compile(
    r"(?:who|whom|whose|what|whats|when|where|why|which|how|is|are|was|were|do(?! not)|does|did|has|have|can|could"
    r"|should|any|anyone|anything|tell|show|find|search|list|explain|give|remind|i wonder|i (?:need|want) to know) "
)


def intent_of(text: str) -> Intent:
    """Return what a message to the bot wants. Whatever fits no other rule is a question."""
    text = without_file_marks(text)[:_LONGEST]
    words = "".join(f"{word} " for word in re.findall(r"\w+", text.casefold()))
    if not words:
        return "help" if "?" in text else "thanks"  # an emoji
    if _GREETING.fullmatch(words) and (
        re.search(rf"\b(?:{_HELLO}|morning|how)\b", words) or _ONLY_THANKS.search(words)
    ):
        return "thanks" if _ONLY_THANKS.search(words) else "greeting"
    request = _OPENING.sub("", words, count=1)
    if _HELP.fullmatch(request):
        return "help"
    if _asks_to_catch_up(request):
        return "catch-up"
    if _SCHEDULE.match(request):
        return "schedule"
    if _SUMMARY.match(request):
        return "summary"
    if _TASK.match(request):
        return "task"
    asks = text.rstrip().endswith(("?", "？")) or _ASKS.match(request) or not states_something(text)
    return (
        "question" if asks or max(len(words.split()), len(analyser.terms(text))) < _SHORTEST_STATEMENT else "statement"
    )


def is_follow_up(text: str) -> bool:
    """Whether a question seems to be about what came before it."""
    return bool(_REFERS_BACK.search(text)) or not terms_in(text)


def _asks_to_catch_up(request: str) -> bool:
    """Whether a request is for whatever was said in a period, and not for one topic."""
    if missed := _MISSED.match(request):
        rest = request[missed.end() :]
        return _names_only_a_period(rest) or not _TOPIC.search(rest)
    opening = _NEWS.match(request) or _SUMMARY.match(request)
    return bool(opening and _names_only_a_period(request[opening.end() :]))


def _names_only_a_period(text: str) -> bool:
    return all(term in _PERIOD_TERMS or term[0].isdigit() for term in analyser.terms(text))
