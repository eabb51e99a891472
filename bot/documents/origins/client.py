"""Requests to one site, under its robots.txt and the limits on size and rate."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urljoin

import aiohttp
from protego import Protego
from yarl import URL

from bot.config.settings import Settings
from bot.documents.origins.bounds import Bounds
from bot.errors import InputError

AGENT = "lorebot"
SECONDS = 30  # for one request

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5


class Unavailable(InputError):
    """The site did not answer, or is in trouble. That says nothing about whether a page exists."""


@dataclass(frozen=True, kw_only=True)
class Response:
    status: int
    kind: str  # its media type
    charset: str | None
    redirect: str | None
    etag: str
    modified: str
    body: bytes


def open_session() -> aiohttp.ClientSession:
    headers = {"User-Agent": f"{AGENT}/0.1 (a self-hosted chat bot, reading a site that its operator added)"}
    return aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(total=SECONDS))


class SiteClient:
    def __init__(self, session: aiohttp.ClientSession, settings: Settings, bounds: Bounds) -> None:
        self._session = session
        self._settings = settings
        self._bounds = bounds
        self._robots = Protego.parse("")
        self._last_request = 0.0

    async def read_robots(self) -> list[str]:
        """Read robots.txt, and return the sitemaps that it names."""
        response = await self.file(self._bounds.start.with_path("/robots.txt"))
        if response.redirect and not self._bounds.on_host(response.redirect):  # its rules cannot be known
            raise InputError(f"Its robots.txt redirects to {response.redirect}. If the site is there, add that one.")
        body = response.body
        self._robots = await asyncio.to_thread(Protego.parse, body[:512_000].decode("utf-8-sig", "replace"))
        return list(self._robots.sitemaps)

    def allows(self, url: URL) -> bool:
        return self._robots.can_fetch(str(url), AGENT)

    async def file(self, url: URL) -> Response:
        """Fetch a file, following the redirects that are allowed. The body is empty if that leads to none."""
        for _ in range(_MOST_REDIRECTS):
            response = await self.get(url, {})
            if not ((target := self._bounds.on_host(response.redirect or "")) and self.allows(target)):
                break
            url = target
        return response

    async def get(self, url: URL, headers: Mapping[str, str]) -> Response:
        pause = max(1 / self._settings.site_requests_per_second, self._robots.crawl_delay(AGENT) or 0)
        await asyncio.sleep(self._last_request + pause - time.monotonic())
        self._last_request = time.monotonic()
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
                if reply.status >= 500 or reply.status in (408, 429):
                    raise Unavailable(f"The site answered with HTTP {reply.status}.")
                body = bytearray()
                while reply.status == 200 and (chunk := await reply.content.read(1 << 16)):
                    body += chunk
                    self._settings.check_file_size(len(body))
                location = reply.headers.get("Location") if reply.status in _REDIRECTS else None
                return Response(
                    status=reply.status,
                    kind=reply.content_type,
                    charset=reply.charset,
                    redirect=urljoin(str(url), location) if location else None,
                    etag=reply.headers.get("ETag", ""),
                    modified=reply.headers.get("Last-Modified", ""),
                    body=bytes(body),
                )
        except TimeoutError:
            raise Unavailable(f"The site did not answer within {SECONDS} s.") from None
        except aiohttp.ClientSSLError:
            raise Unavailable("The site has no valid certificate.") from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise Unavailable("The site cannot be reached.") from None
