"""Telling statements from questions, proposals, agreement and small talk, without a model."""

import re

from memory_store.search import analyser

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_PROPOSAL = re.compile(
    r"[?？]|\b(?:should|shall|could|can|let'?s|maybe|propos|suggest|option|how about|what about|i'd)"
)
_AGREEMENT = re.compile(
    r"\b(?:ok(?:ay)?|yes|yep|yeah|yup|sure|agreed?|approved?|confirmed|deal|fine|correct|exactly|lgtm|sgtm|will do"
    r"|(?:sounds|looks) (?:good|great|right)|works for me|makes sense|go(?:ing)? (?:ahead|with|for)"
    r"|(?:do|ship) (?:it|that)|let'?s|it is$|oui|d'accord|ja|einverstanden|vale|de acuerdo|va bene|да|давай(?:те)?)\b"
    r"|^(?:si|sim)\b|\+1\b|[👍✅👌]|:(?:thumbsup|white_check_mark):|はい|了解|賛成|そうしましょう|好的|同意|可以|좋아요"
)
_COMPLETION = re.compile(
    r"\b(?:done|did it|finished|fixed|merged|sent|shipped|deployed|sorted|erledigt|fait|hecho|listo|feito|готово)\b"
    r"|[✅✔☑]|:(?:white_check_mark|heavy_check_mark):|完了|完成|완료"
)
_REQUEST = re.compile(
    r"(?:wh(?:at|o|en|ere|y|ich)|how|is|are|can|could|do|does|did|tell|show|list|explain|summari.e)\b"
)
_SMALL_TALK = frozenset(
    analyser.terms(
        """hi hello hey good morning afternoon evening night everyone everybody folks team there bye see later thanks
        thank thx ty cheers lot much welcome please lol haha nice great cool wow oh ah hmm brb sorry np got help"""
    )
)


def split(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def statements(text: str) -> str:
    """Return a text without its questions."""
    return " ".join(each for each in _SENTENCE_END.split(text) if not each.rstrip().endswith(("?", "？")))


def proposes(text: str) -> bool:
    """Whether a text asks or suggests something, so that a bare "ok" can answer it."""
    return bool(_PROPOSAL.search(analyser.fold(text))) or requests(text)


def agrees(text: str) -> bool:
    """Whether a text has words of agreement outside its questions."""
    return bool(_AGREEMENT.search(analyser.fold(statements(text))))


def completes(text: str) -> bool:
    """Whether a text has a word such as "done" outside its questions."""
    return bool(_COMPLETION.search(analyser.fold(statements(text))))


def requests(text: str) -> bool:
    """Whether a text opens like a question or a request, with a question mark or without."""
    return bool(_REQUEST.match(analyser.fold(text)))


def substance(text: str) -> set[str]:
    """Return the terms of a text's statements, other than agreement and small talk."""
    terms = analyser.terms(_AGREEMENT.sub(" ", analyser.fold(statements(text))))
    return {term for term in terms if term[0].isalnum()} - _SMALL_TALK
