"""Catalogues that only mark each text with its language, so that tests do not depend on a translation's words."""

import gettext

from bot import translation


def mark_translations(monkeypatch, marked=lambda language, text: f"{language}«{text}»"):
    class Marking(gettext.NullTranslations):
        def __init__(self, language):
            super().__init__()
            self._language = language

        def gettext(self, message):
            return message if self._language == "en" else marked(self._language, message)

        def ngettext(self, singular, plural, n):
            return self.gettext(singular if n == 1 else plural)

    monkeypatch.setattr(translation, "_catalogue", Marking)
    monkeypatch.setattr(translation, "languages", lambda: ("en", "de", "fr"))
