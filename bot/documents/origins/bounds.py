"""Which addresses belong to a site."""

import mimetypes
from dataclasses import dataclass
from typing import Self

from yarl import URL

from bot.errors import InputError

_INDEXES = ("index.html", "index.htm")
_MEDIA = ("image/", "audio/", "video/", "font/")
_DOWNLOADS = (".css", ".js", ".zip", ".gz", ".bz2", ".xz", ".tar", ".whl", ".exe", ".dmg", ".epub", ".txt", ".xml")


@dataclass(frozen=True)
class Bounds:
    start: URL

    @classmethod
    def of(cls, address: str) -> Self:
        url = _parsed(address)
        if url is None:
            raise InputError(f"{address} is no web address. Write it like https://example.org/docs/.")
        if url.user or url.password:
            raise InputError("An address with a user name or password is not read, since citations would show it.")
        return cls(url)

    def on_host(self, address: str) -> URL | None:
        url = _parsed(address)
        place = (self.start.scheme, self.start.host, self.start.port, None, None)
        return url if url and (url.scheme, url.host, url.port, url.user, url.password) == place else None

    def page(self, address: str) -> URL | None:
        """Return an address in its normal form, if it is the start or may be a page below it."""
        url = self.on_host(address)
        if url is None or url == self.start:
            return url
        folder = (self.start.parent if self.start.name in _INDEXES else self.start).path.rstrip("/")
        is_below = f"{url.path}/".startswith(f"{folder}/") and ".." not in url.path.split("/")
        kind = mimetypes.guess_type(url.name)[0] or ""
        is_page = not kind.startswith(_MEDIA) and url.suffix.lower() not in _DOWNLOADS
        # Queries mostly sort, filter or search the same pages, without end.
        return url if is_below and is_page and not url.query_string else None


def _parsed(address: str) -> URL | None:
    try:
        url = URL(address).with_fragment(None)
        if url.scheme not in ("http", "https") or not url.host:
            return None
        return url if url.raw_path != "/" else url.with_path("/", keep_query=True)
    except ValueError:
        return None
