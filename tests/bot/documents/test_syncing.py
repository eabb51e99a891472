import gzip
import hashlib

import pytest
from aiohttp import web

from bot.documents import reading
from bot.documents.origins import syncing
from bot.documents.origins.run import Run
from tests.doubles.chat import InProcess
from tests.doubles.model import Reply
from tests.doubles.server import Server

REFUNDS = """<h1>Refunds</h1><p>We pay back.</p><section id="how-long"><h2>Duration<a href="#how-long">¶</a></h2>
<p>A refund takes nine days. Use <a href="../forms/7_(new)">the form</a> for it.</p></section>"""


class Site(Server):
    def __init__(self):
        self.pages = {"/docs/": "<h1>Help</h1><p>Welcome.</p>", "/docs/refunds": REFUNDS, "/docs/fax": "<p>Fax us.</p>"}
        self.others = {"/robots.txt": {"text": "User-agent: *\nDisallow: /docs/drafts/"}}
        self.menu, self.asked, self.sent = [*self.pages], [], []
        super().__init__()
        self.base = f"http://{self.address}"

    async def handle(self, request):
        self.asked.append(request.path_qs)
        if request.path not in self.pages or request.path in self.others:
            return web.Response(**self.others.get(request.path, {"status": 404}))
        menu = "".join(f'<a href="{path}">Menu</a>' for path in self.menu)
        page = f"<title>Help</title><div>{menu}</div><main>{self.pages[request.path]}</main>"
        tag = f'"{hashlib.sha256(page.encode()).hexdigest()}"'
        if request.headers.get("If-None-Match") == tag:
            return web.Response(status=304)
        self.sent.append(request.path)
        return web.Response(text=page, content_type="text/html", headers={"ETag": tag})


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


async def synced(chat, name, **settings):
    """Add an origin or sync it again, and return the counts and what the operator was told."""
    told, changes = [], {"site_requests_per_second": 10_000} | settings
    settings = chat.app.services.settings.model_copy(update=changes)
    run = Run(store=chat.store, settings=settings, child=InProcess(), tell=told.append)
    await syncing.add(run, await chat.store.library.scope(), str(name))
    return dict(+run.counts), "\n".join(told)


async def passages(chat):
    items = await chat.store.library.every("document")
    return [p for item in items for p in await chat.store.passages.of([item.scope], item.id, 99, 0)]


@pytest.mark.both_databases
async def test_an_answer_links_to_the_heading_and_can_give_a_link_from_the_page(chat, model, site):
    await synced(chat, f"{site.base}/docs/")
    model.answer = lambda request: Reply('Nine days [d1 "Use the form for it"] [d2 "Use the form for it"].')
    prompt = (await chat.prompt("How many days does a refund take?")).text
    assert f"[the form]({site.base}/forms/7_%28new%29)" in prompt and "Menu" not in prompt
    answer = await chat.ask("How many days does a refund take?")
    assert f"[Refunds › Duration]({site.base}/docs/refunds#how-long): “Use the form for it”" in answer


async def test_a_crawl_follows_sitemaps_and_stays_within_its_path_host_and_robots_txt(chat, site):
    elsewhere = Site()
    site.menu += ["/docs/drafts/a", "/docs-old/", "/docs/%2e%2e/blog", "/docs/?q=1", "/docs/away", "/docs/index.html"]
    site.menu += [f"{elsewhere.base}/docs/", "/docs/secret"]
    site.pages |= {"/docs/alone/": "<p>Unlinked.</p>", "/docs/index.html": site.pages["/docs/"]}
    site.pages["/docs/secret"] = '<meta name="robots" content="noindex"><p>Hidden.</p>'
    site.others |= {
        "/docs/away": {"status": 302, "headers": {"Location": f"{elsewhere.base}/docs/"}},
        "/sitemap.xml": {"text": f"<sitemapindex><sitemap><loc>{site.base}/a.xml.gz</loc></sitemap></sitemapindex>"},
        "/a.xml.gz": {
            "body": gzip.compress(f"<urlset><url><loc>{site.base}/docs/alone/</loc></url></urlset>".encode())
        },
    }
    result = await synced(chat, f"{site.base}/docs/")
    elsewhere.close()
    assert result == ({"added": 4}, "") and not elsewhere.asked
    assert not [path for path in site.asked if any(word in path for word in ("drafts", "old", "blog", "?"))]


@pytest.mark.both_databases
async def test_a_sync_fetches_what_changed_keeps_other_passages_and_erases_what_is_gone(chat, site):
    await synced(chat, f"{site.base}/docs/")
    before = {passage.text: passage.id for passage in await passages(chat)}
    site.pages["/docs/refunds"] = REFUNDS.replace("nine", "ten")
    del site.pages["/docs/fax"]
    site.sent.clear()
    assert await synced(chat, f"{site.base}/docs/") == ({"unchanged": 1, "updated": 1, "removed": 1}, "")
    after = {passage.text: passage.id for passage in await passages(chat)}
    assert site.sent == ["/docs/refunds"] and after["We pay back."] == before["We pay back."]
    assert "ten days" in str(after) and "nine" not in str(after) and "Fax us." not in after
    site.pages["/docs/fax"] = "<p>It is back.</p>"
    assert await synced(chat, f"{site.base}/docs/") == ({"unchanged": 2, "added": 1}, "")


@pytest.mark.parametrize(
    "trouble",
    [
        {"/robots.txt": {"status": 503}},
        {"/robots.txt": {"text": "User-agent: lorebot\nDisallow: /"}},
        {"/docs/refunds": {"status": 500}},
        {"/docs/refunds": {"status": 404}},
        {"/docs/refunds": {"status": 404}, "/docs/": {"status": 404}},
    ],
)
async def test_a_failed_or_suddenly_empty_crawl_removes_nothing_and_says_so(chat, site, trouble):
    await synced(chat, f"{site.base}/docs/")
    before = await passages(chat)
    site.others |= trouble | {"/docs/fax": {"status": 404}}
    counts, told = await synced(chat, f"{site.base}/docs/")
    assert counts["failed"] and "nothing was removed" in told and await passages(chat) == before


def redirect(to):
    return {"status": 302, "headers": {"Location": to}}


async def test_no_redirect_leads_above_the_path_or_to_a_forbidden_page(chat, site):
    site.menu += ["/docs/up", "/docs/hidden", "/docs/loop"]
    site.others |= {
        "/docs/up": redirect("../blog"),
        "/docs/hidden": redirect("drafts/a"),
        "/docs/loop": redirect("loop"),
    }
    site.others["/sitemap.xml"] = redirect("/docs/drafts/map.xml")
    assert await synced(chat, f"{site.base}/docs/") == ({"added": 3}, "")
    assert not [path for path in site.asked if "blog" in path or "drafts" in path]


async def test_a_site_whose_robots_txt_is_on_another_host_is_not_read(chat, site):
    elsewhere = Site()
    site.others["/robots.txt"] = redirect(f"{elsewhere.base}/robots.txt")
    _, told = await synced(chat, f"{site.base}/docs/")
    elsewhere.close()
    assert "robots.txt redirects" in told and site.asked == ["/robots.txt"] and not elsewhere.asked


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ({"status": 403}, "HTTP 403"),
        (redirect("/"), "redirects"),
        ({"text": "<div></div>", "content_type": "text/html"}, "JavaScript"),
    ],
)
async def test_a_new_site_that_gives_no_page_is_not_kept_and_the_cause_is_named(chat, site, start, cause):
    site.others["/docs/"] = start
    _, told = await synced(chat, f"{site.base}/docs/")
    assert cause in told.partition("nothing was removed")[2] and not await chat.store.library.every("origin")


@pytest.mark.parametrize("body", [b"\x1f\x8bbroken", gzip.compress(b"<urlset/>" * 99)[:20]], ids=["corrupt", "cut"])
async def test_a_broken_sitemap_is_reported_and_links_are_still_followed(chat, site, body):
    site.others["/sitemap.xml"] = {"body": body}
    counts, told = await synced(chat, f"{site.base}/docs/")
    assert counts == {"added": 3} and "sitemap.xml was not read" in told


@pytest.mark.parametrize("with_model", [True, False])
async def test_a_question_to_the_channel_is_answered_unasked_from_a_site(chat, model, site, with_model):
    await synced(chat, f"{site.base}/docs/")
    await chat.start(model=with_model)
    await chat.command("/lore settings auto_answer on")
    model.answer = lambda request: Reply(f"Nine days [{request.mark('Duration')}].")
    id_ = await chat.say("How many days does a refund take?", "Cy")
    await chat.idle()
    [answer] = chat.room.answers(id_)
    assert f"{site.base}/docs/refunds#how-long" in answer and "nine days" in answer and not chat.room.signals


async def test_the_limits_on_pages_and_size_are_kept_and_named(chat, site):
    counts, told = await synced(chat, f"{site.base}/docs/", site_pages=2)
    assert counts == {"added": 2} and "LOREBOT_SITE_PAGES" in told
    site.pages["/docs/fax"] *= 1000
    counts, told = await synced(chat, f"{site.base}/docs/", file_mb=0.005)
    assert counts == {"unchanged": 2, "failed": 1} and "/docs/fax was not read" in told


async def test_a_page_with_no_main_part_loses_its_surroundings_and_keeps_anchors_and_links(chat, site):
    text = "<p>Parcels leave our warehouse on every working day, and arrive within the week.</p>"
    page = f"""<html><body><div class="sidebar"><a href="/a">Pricing</a></div><div class="content"><h1>Post</h1>{text}
        <h2 id="lost_mail">Lost mail</h2><p>If yours has not come after two weeks, fill in <a href="/claim">a claim</a>
        and we will send it again at no cost to you.</p></div><div class="footer">Imprint</div></body></html>"""
    site.others["/post"] = {"text": page, "content_type": "text/html"}
    await synced(chat, f"{site.base}/post")
    found = await passages(chat)
    assert (found[-1].title, found[-1].link) == ("Post › Lost mail", f"{site.base}/post#lost_mail")
    assert f"[a claim]({site.base}/claim)" in found[-1].text
    assert "Imprint" not in str(found) and "Pricing" not in str(found)


@pytest.mark.both_databases
async def test_a_watched_folder_is_synced_when_due_and_never_emptied(chat, tmp_path, monkeypatch):
    (wiki := tmp_path / "wiki").mkdir()
    for path in (wiki / "a.md", wiki / "b.md", tmp_path / "outside.md"):
        path.write_text(f"This is {path.name}.")
    (wiki / "link.md").symlink_to(tmp_path / "outside.md")
    assert (await synced(chat, wiki))[0] == {"added": 2}
    monkeypatch.setattr(reading, "VERSION", reading.VERSION + 1)
    assert (await synced(chat, wiki))[0] == {"updated": 2}
    (wiki / "a.md").unlink()
    settings, now = chat.app.services.settings, chat.app.services.clock()
    assert not await syncing.due(chat.store, settings, now)
    (due,) = await syncing.due(chat.store, settings, now + 7 * 3600)
    await syncing.on_schedule(chat.store, settings, due)
    (wiki / "b.md").unlink()
    assert "nothing was removed" in (await synced(chat, wiki))[1]
    assert [passage.text for passage in await passages(chat)] == ["This is b.md."]


@pytest.mark.parametrize(
    ("canonical", "link"), [("https://example.org/docs/r", "https://example.org/docs/r#how-long"), ("file:///r", None)]
)
async def test_a_saved_page_links_to_its_canonical_address(chat, canonical, link):
    await chat.add_documents({"r.html": f'<link rel="canonical" href="{canonical}">{REFUNDS}'})
    last = (await passages(chat))[-1]
    assert last.link == link and ("(https://example.org/forms/7_%28new%29)" in last.text) == bool(link)


@pytest.mark.both_databases
async def test_a_posted_file_links_to_its_message(chat):
    id_ = await chat.say("How much leave?", addressed=True, files={"leave.md": "Five days of leave."})
    await chat.idle()
    link = f"https://chat.example/general/{id_}"
    assert [passage.link for passage in await passages(chat)] == [link]
