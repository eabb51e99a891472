"""Deciding whether the asker's own words ask for a schedule. No model is asked, since planted text could sway it.

A wrong "no" costs the asker one press of a button, so every doubt is a "no".
"""

import re
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.text.file_marks import without_file_marks
from memory_store.answers.schedules import NewSchedule
from memory_store.records import Person
from memory_store.search import analyser


def _any_of(words: str, unspaced: str) -> re.Pattern[str]:
    """Match any of the `words` at the start of a word, or of `unspaced` anywhere, in folded text."""
    starts, anywhere = ("|".join(analyser.fold(each).split()) for each in (words, unspaced))
    return re.compile(rf"\b(?:{starts})|{anywhere}")


_REMIND = _any_of(
    r"""remind schedule\b ping\b nudge notify erinner herinner rappel recuérd record[aá]\w*(?:me|nos) avísa lembr ricord
    påmin mind\b.(?:mig|os) muistut przypomn připom emlékeztes amint hatırlat ingatkan nhắc напомн напомин нагад
    υπενθύμι θύμισ ذكر تذكير תזכיר הזכר یادآور""",
    "提醒 リマインド 知らせ 通知 알려 알림 리마인드 เตือน याद",
)
_REPEAT = _any_of(
    r"""every\b each\b daily weekly monthly weekdays weekends (?:mon|tues|wednes|thurs|fri|satur|sun)days
    jede täglich wöchentlich monatlich werktags (?:mon|diens|donners|frei|sams|sonn)tags mittwochs elke iedere dagelijks
    chaque tous\b toutes\b cada\b tod[oa]s?\b diari ogni\b tutti\b varje hver\b joka\b codzien każd minden\b fiecare
    her\s(?:gün|hafta|ay|sabah) setiap mỗi кажд ежедн еженед ежемес кожн щодня κάθε كل\b כל\b هر\b""",
    "每 毎 매일 매주 매달 매월 마다 ทุก हर रोज",
)
_ASKS_FOR_FACTS = re.compile(r"\W*(?:what|who|when|where|why|how|which|is|are|was|were|does|did)\b")
_FOR_ME = _any_of(
    r"""(?:remind|ping|nudge|notify|tell)\s(?:me|us)\b erinnere?\s(?:mich|uns)\b herinner\s(?:me|mij|ons)\b
    rappel\w{1,3}.(?:moi|nous)\b recuérda(?:me|nos) avísa(?:me|nos) lembr[ae].(?:me|nos)\b ricorda(?:mi|ci)
    напомни\s(?:мне|нам)""",
    "提醒我",
)
_NUMBER = re.compile(r"(?<!\d)\d{1,4}(?!\d)")
_ADDRESS = re.compile(r"[a-z0-9]+(?:[./:@]+[a-z0-9-]+)*")  # a word, or with a separator a link, a path or a time
_UNSPACED = re.compile(f"[{analyser.UNSPACED}]")
_ENDINGS = re.compile("[\u3041-\u3096]|(?<=[\uac00-\ud7af])[\uac00-\ud7af]$")  # of Japanese and Korean words
_FREE = (analyser.STOP_WORDS - {"no", "nor", "not"}) | {"reminder", "remember", "please", "time"}
_SHORTEST_STEM, _LONGEST_ENDING = 4, 3
_LONGEST = 2000  # characters of a message that are read


def is_asked_for(new: NewSchedule, request: str, asked: float, earlier: Sequence[str]) -> bool:
    """Whether `request` asks for a schedule, and its text comes from there or from the asker's `earlier` messages."""
    request = _own_words(request)
    if not _asks_for_timing(new, request, asked):
        return False
    return any(_is_worded_from(new.text, f"{request}\n{_own_words(text)}") for text in ("", *earlier))


def addressee(request: str, mentions: Sequence[Person]) -> str | None:
    """Return the id of the one person whom a request's own words mention, unless it is "remind me to call @Bo"."""
    own = _own_words(request)
    people = {each.id for each in mentions if not each.is_bot and f"@{analyser.fold(each.name or each.id)}" in own}
    return people.pop() if len(people) == 1 and not _FOR_ME.search(own) else None


def _own_words(text: str) -> str:
    """Fold a message's text, leaving out its files and what it quotes or forwards."""
    lines = without_file_marks(text[:_LONGEST]).partition(">>>")[0].partition("[forwarded")[0].splitlines()
    return analyser.fold("\n".join(line for line in lines if not line.lstrip().startswith(">"))).strip()


def _asks_for_timing(new: NewSchedule, request: str, asked: float) -> bool:
    """Whether a request has a word for reminding or, in any language, the schedule's hour or delay in figures."""
    is_question, repeats = request.endswith(("?", "؟")), bool(new.rule.days)
    if (is_question and _ASKS_FOR_FACTS.match(request)) or (repeats and not _REPEAT.search(request)):
        return False
    hour, minutes = datetime.fromtimestamp(new.due, ZoneInfo(new.rule.zone)).hour, (new.due - asked) / 60
    figures = {hour, hour % 12 or 12, minutes, minutes / 60, minutes / 1440}
    names_time = not figures.isdisjoint(map(int, _NUMBER.findall(request)))
    return bool(_REMIND.search(request)) or (names_time and repeats if is_question else names_time or repeats)


def _is_worded_from(text: str, source: str) -> bool:
    """Whether a text adds nothing to a folded source but small words and endings. Links must be there as written."""
    links = {each for each in _ADDRESS.findall(analyser.fold(text)) if not each.isalnum()}
    words = [word for word in analyser.words(text.replace("n't", " not").replace("n’t", " not")) if word[0].isalnum()]
    said = set(analyser.words(source.replace("n't", " not")))
    needed = [word for word in words if word not in _FREE] or words
    is_said = all(_was_said(word, said, source) for word in needed)
    return bool(needed) and is_said and links <= set(_ADDRESS.findall(source))


def _was_said(word: str, said: set[str], source: str) -> bool:
    if _UNSPACED.match(word):
        return set(_ENDINGS.sub("", word) or word) <= set(source)
    if word in said or not word.isalpha():
        return word in said
    stem = word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING)]
    return len(stem) >= _SHORTEST_STEM and any(other.startswith(stem) for other in said)
