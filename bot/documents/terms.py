"""What the keyword index holds of a passage. A prefix tells each kind of term from a plain word's stem."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from bot.documents import names
from memory_store import analyser

REPEATED, PART, NAME, SUBJECT = "r_", "p_", "n_", "s_"

_PART = 5  # letters
_OPENING = 4  # characters; a name that starts within them is what a document is about
_CLAUSE = re.compile(r"[.,;!?\n。，；！？]")
_ASIDE = re.compile(r"\s*\(.*")


def of_passage(file_name: str, title: str, text: str, title_before: str | None) -> list[str]:
    """`title_before` is that of the passage before. Only the first under a heading has it as its subject."""
    stem = re.sub(r"[-_]", " ", PurePosixPath(file_name).stem)
    counts = Counter(term for clause in (stem, title, title, *_CLAUSE.split(text)) for term in analyser.terms(clause))
    named = names.names_in(text)
    subjects = {names.key(_ASIDE.sub("", title.rpartition(" › ")[2]))} if title != title_before else set()
    if title_before is None:
        subjects |= {names.key(stem), *(name for name, start in named.items() if start < _OPENING)}
    return [
        *counts,
        *(REPEATED + term for term, count in counts.items() if count > 1),
        *parts(counts),
        *(NAME + name for name in named | names.names_in(title)),
        *(SUBJECT + name for name in subjects if name),
    ]


def parts(stems: Iterable[str]) -> set[str]:
    """The two ends of long words. They match across inflections and compounds that the English stemmer leaves."""
    long = [stem for stem in stems if len(stem) >= _PART and not any(map(str.isdigit, stem))]
    return {PART + part for stem in long for part in (stem[:_PART], stem[-_PART:])}
