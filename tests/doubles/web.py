"""One server on loopback that stands for every site and search service, and the name server that leads to it."""

import asyncio
import socket
from dataclasses import dataclass

from aiohttp import web

from bot.tools.web.network import Network
from tests.doubles.server import Server


@dataclass
class Visit:
    host: str
    path: str
    fields: dict
    headers: dict


class Internet(Server):
    """`pages` gives by path what to answer with: the arguments of a response, or a handler."""

    def __init__(self):
        self.pages, self.visits, self.looked_up = {}, [], []
        self.names = {"site.test": ["127.0.0.1"]}
        super().__init__()
        self.port = int(self.address.partition(":")[2])

    def url(self, path, host="site.test"):
        return f"http://{host}:{self.port}{path}"

    def network(self, **changes):
        here = f"http://{self.address}"
        services = {"wikipedia": here + "/{language}/api", "serpapi": f"{here}/serpapi", "duckduckgo": f"{here}/ddg"}
        return Network(**services | {"resolve": self._resolve, "exempt": [("127.0.0.1", self.port)]} | changes)

    async def _resolve(self, host):
        self.looked_up.append(host)
        if host not in self.names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return self.names[host]

    async def handle(self, request):
        fields = {**request.query, **await request.post()}
        self.visits.append(Visit(request.url.host, request.path, fields, dict(request.headers)))
        page = self.pages.get(request.path, {"status": 404})
        return await page(request) if callable(page) else web.Response(**page)


def html(text, status=200):
    return {"text": text, "content_type": "text/html", "status": status}


def moved(to):
    return {"status": 302, "headers": {"Location": to}}


def duckduckgo(*results):
    """Each result is a title, a link and a snippet, and then perhaps a further class."""
    return html(
        "".join(
            f'<div class="result {" ".join(more)}"><h2><a class="result__a" href="{link}">{title}</a></h2>'
            f'<a class="result__snippet">{snippet}</a></div>'
            for title, link, snippet, *more in results
        )
    )


async def dripping(request):
    """Never silent for long, and never done."""
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.02)
