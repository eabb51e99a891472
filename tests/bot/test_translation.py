"""Each catalogue has every text of the code, with its placeholders and commands, and within its length."""

import re
from datetime import UTC, datetime
from pathlib import Path
from string import Formatter

import pytest
from babel.messages import extract, pofile

from bot import translation
from bot.translation import FOLDER, day, joined, language_named, languages, moment, number, speaking, tr_n

ROOT = Path(__file__).parents[2]
TRANSLATED = languages()[1:]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def read(language):
    with (FOLDER / f"{language}.po").open("rb") as file:
        return [message for message in pofile.read_po(file, abort_invalid=True) if message.id]


def placeholders(text):
    return {(name, spec, conversion) for _, name, spec, conversion in Formatter().parse(text) if name is not None}


def commands(text):
    """Return what a reader must type as it stands: a command's name, a setting's name or value, and a variable."""
    spans = re.findall(r"`([^`]+)`", text)
    typed = {" ".join(span.split()[:2]) for span in spans if span.startswith("/") or " " not in span}
    return typed | set(re.findall(r"LOREBOT_\w+", text))


@pytest.fixture(scope="module")
def texts():
    keywords = {"tr": None, "tr_n": (1, 2), "tr_later": None}
    found = (extract.extract_from_dir(ROOT / folder, keywords=keywords) for folder in ("bot", "adapters"))
    return {text for each in found for _, _, text, _, _ in each}


def test_seven_languages_are_shipped():
    assert {"en", "de", "es", "fr", "ja", "pt", "zh"} <= set(languages())


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_translates_exactly_the_texts_of_the_code(language, texts):
    messages = read(language)
    assert {message.id for message in messages} == texts, "Run `make translations`."
    assert not [message.id for message in messages if message.fuzzy or not all(forms(message.string))]


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_translation_keeps_the_placeholders_and_what_must_be_typed(language):
    def is_faithful(english, translated):
        needed = placeholders(english[-1])
        # A singular may spell its number out.
        optional = {("n", "", None)} if len(english) > 1 and len(translated) > 1 else set()
        return all(
            needed - (set() if n else optional) <= placeholders(text) <= needed.union(*map(placeholders, english))
            and commands(english[-1]) <= commands(text)
            and (text.count("`"), text.count("**")) == (english[-1].count("`"), english[-1].count("**"))
            for n, text in enumerate(translated)
        )

    assert not [
        (each.id, each.string) for each in read(language) if not is_faithful(forms(each.id), forms(each.string))
    ]


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_translation_fits_the_platforms_limit_that_its_comment_gives(language):
    assert not [
        text
        for message in read(language)
        for most in re.findall(r"at most (\d+) characters", " ".join(message.auto_comments))
        for text in forms(message.string)
        if len(text) > int(most)
    ]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("pt-BR", "pt"),
        ("zh-CN", "zh"),
        ("en-GB", "en"),
        ("Deutsch", "de"),
        ("formal German", "de"),
        ("日本語", "ja"),
        ("français", "fr"),
        ("espanol", "es"),
        ("Klingon", None),
        ("ko", None),
        ("", None),
    ],
)
def test_a_language_is_known_by_its_locale_or_its_name(name, code):
    assert language_named(name) == code


def test_numbers_dates_and_lists_follow_the_language():
    when = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
    assert (number(12345), day(when), moment(when)) == ("12,345", "2 Mar 2026", "Mon 2 Mar 2026, 09:30")
    with speaking("de"):
        assert (number(12345), day(when), joined(["a", "b", "c"])) == ("12.345", "2. März 2026", "a, b und c")
    with speaking("ja"):
        assert day(when) == "2026年3月2日"


def test_a_new_language_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "it.po").write_text(
        'msgid ""\nmsgstr "Language: it\\n"\n\n'
        'msgid "{n} row"\nmsgid_plural "{n} rows"\nmsgstr[0] "{n} riga"\nmsgstr[1] "{n} righe"\nmsgstr[2] "{n} righe"\n'
    )
    monkeypatch.setattr(translation, "FOLDER", tmp_path)
    for cached in ("languages", "_in_words", "_catalogue"):
        monkeypatch.setattr(translation, cached, getattr(translation, cached).__wrapped__)
    with speaking(language_named("Italian")):
        assert tr_n("{n} row", "{n} rows", 12000) == "12.000 righe"
