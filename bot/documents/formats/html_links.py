"""The addresses in a web page: its own, those of its links, and the anchors of its headings."""

import re
from dataclasses import replace
from urllib.parse import quote, urldefrag, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

from bot.documents.blocks import Block

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LONGEST_ADDRESS = 1000
_LONGEST_ANCHOR = 200
_ANCHOR = re.compile(r" ?\{#=((?:[0-9a-f]{2}){1,800})\}")  # in hex, which no conversion to Markdown escapes
_PERMALINK_SIGNS = "¶#§🔗\u200b \n"


def absolute(base: str | None, href: object) -> str | None:
    """Return a link's web or mail address, escaped so that it can stand in Markdown. None if it has none."""
    try:
        address = quote(urljoin(base or "", str(href).strip()), safe="%/:?#@!$&+,;=")
        parts = urlsplit(address)
    except ValueError:
        return None
    is_known = (parts.scheme in ("http", "https") and parts.hostname) or parts.scheme == "mailto"
    return address if is_known and len(address) <= _LONGEST_ADDRESS else None


def canonical(page: BeautifulSoup) -> str | None:
    """Return the web address that a saved page gives as its own."""
    link, meta = page.select_one("link[rel~=canonical i][href]"), page.select_one("meta[property='og:url'][content]")
    address = absolute(None, link["href"] if link else meta["content"] if meta else "")
    return urldefrag(address).url if address and address.startswith("http") else None


def targets(page: BeautifulSoup, address: str) -> list[str]:
    """Return the addresses that a page links or forwards to, with those in its menus."""
    hrefs = [link["href"] for link in page.select("a[href]")]
    hrefs += [str(meta["content"]).partition("=")[2] for meta in page.select("meta[http-equiv=refresh i][content]")]
    base = _base(page, address)
    return list(dict.fromkeys(urldefrag(found).url for href in hrefs if (found := absolute(base, href))))


def make_absolute(page: BeautifulSoup, address: str | None) -> None:
    """Give each link its full address. One that has none, stays on the page or is in a heading becomes plain text."""
    base = _base(page, address)
    for link in page.select("a[href]"):
        href = str(link["href"])
        if href.startswith("#") and not link.get_text().strip(_PERMALINK_SIGNS):
            link.clear()
        target = None if href.startswith("#") or link.find_parent(_HEADINGS) else absolute(base, href)
        if target and not link.find(_HEADINGS):
            link.attrs = {"href": target}
        else:
            link.name = "span"


def mark_anchors(page: BeautifulSoup) -> None:
    """Write each heading's anchor into its text, where `with_anchor` finds it."""
    for heading in page.find_all(_HEADINGS):
        if heading.get_text(strip=True) and 0 < len(anchor := _anchor(heading)) <= _LONGEST_ANCHOR:
            heading.append(f" {{#={anchor.encode(errors='replace').hex()}}}")


def with_anchor(block: Block) -> Block:
    found = _ANCHOR.search(block.text)
    if not found:
        return block
    return replace(block, text=_ANCHOR.sub("", block.text), anchor=bytes.fromhex(found[1]).decode(errors="replace"))


def _base(page: BeautifulSoup, address: str | None) -> str | None:
    base = page.select_one("base[href]")
    return (absolute(address, base["href"]) if base else None) or address


def _anchor(heading: Tag) -> str:
    """Return the id of a heading, of something in it, of the section that it opens, or of an empty tag before it."""
    places = [heading, *heading.select("[id], a[name], span[name]")]
    parent, before = heading.parent, heading.find_previous_sibling()
    if parent and parent.name in ("section", "div") and not heading.find_previous_sibling(_HEADINGS):
        places += [] if before and before.get_text(strip=True) else [parent]
    if before and not before.get_text(strip=True):
        places.append(before)
    return next((str(found) for place in places if (found := place.get("id") or place.get("name"))), "")
