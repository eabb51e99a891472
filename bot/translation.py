"""The bot's own words, from the gettext catalogues in `locales/`, in the language of the present task.

That is English until `speaking` says otherwise, and `language_choice.py` says whose language applies. Text for the
model, the log or the command line does not come through here.
"""

import functools
import gettext
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime
from pathlib import Path

ENGLISH = "en"
FOLDER = Path(__file__).with_name("locales")

_language = ContextVar("language", default=ENGLISH)


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Translate into a language within a block, and in the tasks that it starts."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> str:
    return _language.get()


def tr(text: str, /, **values: object) -> str:
    """Translate a text, and fill in its `{placeholders}`."""
    translated = _catalogue(_language.get()).gettext(text)
    return translated.format(**values) if values else translated


def tr_n(singular: str, plural: str, n: int, /, **values: object) -> str:
    """Translate the form of a text that suits a number, which fills `{n}`."""
    return _catalogue(_language.get()).ngettext(singular, plural, n).format(n=number(n), **values)


def tr_later(text: str) -> str:
    """Mark a constant for the catalogues. Pass it to `tr` where it is shown."""
    return text


def sentence(text: str) -> str:
    # Translators: ends a sentence.
    return tr("{text}.", text=text)


def with_label(label: str, text: str = "") -> str:
    # Translators: a label, and what follows it.
    return tr("{label}: {text}", label=label, text=text).rstrip()


def quoted(text: str) -> str:
    return tr("“{text}”", text=text)


def number(n: float) -> str:
    if _language.get() == ENGLISH:
        return f"{n:,}".removesuffix(".0")
    from babel.numbers import format_decimal

    return format_decimal(n, locale=_language.get())


def day(when: date) -> str:
    """Return a date such as "2 Mar 2026"."""
    return f"{when.day} {when:%b %Y}" if _language.get() == ENGLISH else _by_skeleton("yMMMd", when)


def moment(when: datetime) -> str:
    """Return a time such as "Mon 2 Mar 2026, 09:30", without its zone."""
    named = f"{when:%a} {day(when)}" if _language.get() == ENGLISH else _by_skeleton("yMMMEd", when)
    return f"{named}, {when:%H:%M}"


def joined(items: Sequence[str]) -> str:
    """Return a list such as "a, b and c"."""
    if _language.get() == ENGLISH:
        return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
    from babel.lists import format_list

    return format_list(items, locale=_language.get())


@functools.cache
def languages() -> tuple[str, ...]:
    """Return the codes of the languages that the bot's own words are in."""
    return (ENGLISH, *sorted(path.stem for path in FOLDER.glob("*.po")))


def language_named(name: str | None) -> str | None:
    """Return which of those a locale such as "pt-BR" or a name such as "formal German" or "Deutsch" stands for."""
    if not name:
        return None
    if locale := re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)*", name.strip().lower(), re.ASCII):
        return next(
            (code for code in ("_".join(re.split("[-_]", name.strip())), locale[1]) if code in languages()), None
        )
    return _in_words(name)


@functools.lru_cache(maxsize=100)
def _in_words(text: str) -> str | None:
    from babel import Locale

    from memory_store.search.analyser import fold

    text = fold(text)
    for written_in in map(Locale.parse, languages()):
        names = {code: fold(Locale.parse(code).get_display_name(written_in) or code) for code in languages()}
        if found := [(text.index(name), code) for code, name in names.items() if name in text]:
            return min(found)[1]
    return None


def _by_skeleton(skeleton: str, when: date) -> str:
    from babel.dates import format_skeleton

    return format_skeleton(skeleton, datetime.combine(when, datetime.min.time()), locale=_language.get())


@functools.cache
def _catalogue(language: str) -> gettext.NullTranslations:
    """Compile a catalogue when it is first needed, so that a language is one file and no step of the build."""
    if language == ENGLISH:
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    with (FOLDER / f"{language}.po").open("rb") as file:
        mofile.write_mo(compiled := io.BytesIO(), pofile.read_po(file))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
