from datetime import UTC, date, datetime

import pytest

from bot.text import dates
from tests.doubles.model import Reply

pytestmark = pytest.mark.both_databases

DAY = 86_400


async def test_a_rare_word_comes_before_its_neighbours(chat):
    await chat.fill(20)
    await chat.say("OPS-4471")
    await chat.fill(20)
    assert await chat.search("what about ops-4471?", limit=1) == ["OPS-4471"]
    assert await chat.search("xylophone") == []


async def test_the_answer_in_a_thread_is_found_by_its_question(chat):
    root = await chat.say("Which region hosts the backups?")
    await chat.fill(30)
    await chat.say("Frankfurt.", by="Cy", thread=root)
    await chat.fill(30)
    assert await chat.search("backups region", limit=2) == ["Which region hosts the backups?", "Frankfurt."]


async def test_the_author_and_the_month_that_a_question_names_count(chat):
    for month, by in (("March", "Ana"), ("May", "Cy"), ("July", "Ana")):
        await chat.say(f"The budget looks fine ({month[:2]})", by=by)
        chat.now += 61 * DAY
    assert await chat.search("What did Cy say about the budget?", limit=1) == ["The budget looks fine (Ma)"]
    assert await chat.search("How was the budget in July?", limit=1) == ["The budget looks fine (Ju)"]


async def test_earlier_askings_do_not_crowd_out_the_answer(chat):
    await chat.say("Billing went to Max.")
    for n in range(15):
        chat.now += DAY
        await chat.ask(f"Who owns billing, number {n}?" if n % 5 else f"who owns billing {'x' * n}")
    assert await chat.search("Who owns billing?", limit=1) == ["Billing went to Max."]


async def test_a_follow_up_searches_with_what_it_follows(chat):
    await chat.say("We moved the backups to Frankfurt in January.")
    await chat.fill(200)
    await chat.ask("Where are the backups?")
    assert "in January" in (await chat.prompt("And when was that?")).section("recalled")


async def test_a_follow_up_takes_its_contexts_meaning_from_stored_vectors_and_is_encoded_once(chat, model):
    model.synonyms = {"snapshots": "backups"}
    await chat.start(embedding_model="service:small")
    await chat.say("Snapshots: January.", "Cy")
    chat.now += 86_400
    await chat.fill(200)
    await chat.say("Backups!", "Cy")
    await chat.say("Backups.", "Bo")
    await chat.upkeep()
    model.embedded.clear()
    prompt = await chat.prompt(question := "Which month did that move happen, roughly, and where?")
    assert "January" in prompt.section("recalled")
    assert [text for _, text in model.embedded] == [question]


async def test_a_message_that_has_no_vector_yet_is_quoted_though_older_ones_have_theirs(chat):
    await chat.start(embedding_model="service:small")
    await chat.say("Parking closed.")
    await chat.upkeep()
    await chat.say("The staging database is called osprey.", "Bo")
    chat.model.answer = lambda _: Reply(status=400)
    assert "osprey" in await chat.ask("What is the staging database called, for the finance rehearsal?")


async def test_a_short_question_in_a_thread_searches_with_its_opening(chat):
    await chat.say("We moved the backups to Frankfurt in January.")
    chat.now += 86_400
    await chat.fill(200)
    root = await chat.say("The backups in Frankfurt are slow.", "Bo")
    await chat.say("Indeed.", "Cy", thread=root)
    assert "in January" in (await chat.prompt("Which month, roughly?", thread=root)).section("recalled")


async def test_a_follow_up_in_a_thread_searches_the_documents_with_its_opening(chat):
    others = {f"rule{n}.md": f"Rule {n}. " + "Visitors sign in at the desk. " * 150 for n in range(12)}
    await chat.add_documents(others | {"backups.md": "The backups in Frankfurt are kept for ninety days."})
    root = await chat.say("The backups in Frankfurt are slow.", "Bo")
    await chat.say("Indeed.", "Cy", thread=root)
    assert "ninety days" in (await chat.prompt("And why is that?", thread=root)).text


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"query": "decided", "since": "2026-03-09", "until": "2026-03-09"}, ["green"]),
        ({"query": "decided", "author": "cy", "since": None}, ["blue"]),
        ({"until": "2026-03-08"}, ["red"]),
        ({"query": "decided", "author": "Nobody"}, []),
    ],
)
async def test_search_memory_takes_an_author_and_dates(chat, model, arguments, found):
    for by, colour in (("Ana", "red"), ("Ana", "green"), ("Cy", "blue")):
        await chat.say(f"We decided on {colour}.", by=by)
        chat.now += 7 * DAY
    await chat.command("/lore settings recall off")
    await chat.fill(3)
    model.script(Reply(tools=[("search_memory", arguments)]), "Done.")
    await chat.ask("What did we decide?", by="Bo")
    assert [colour for colour in ("red", "green", "blue") if colour in model.answers[1].results[0]] == found


@pytest.mark.parametrize(
    ("words", "resolved"),
    [
        ("tomorrow", "2026-01-02"),
        ("last Thursday", "2025-12-25"),
        ("last Tuesday", "2025-12-30"),
        ("next Monday", "2026-01-05"),
        ("two weeks ago", "the week of 2025-12-15"),
        ("last month", "2025-12"),
        ("next year", "2027"),
        ("we may", None),
    ],
)
def test_relative_dates(words, resolved):
    assert dates.annotate(words, date(2026, 1, 1)) == (f"{words} ({resolved})" if resolved else words)


def test_may_is_a_month_only_where_it_looks_like_one():
    now = datetime(2026, 6, 1, tzinfo=UTC)
    spans = [dates.spans_in(text, now, [2026]) for text in ("May we ship?", "on 31 June", "in May", "3 may 0000")]
    assert list(map(len, spans)) == [0, 0, 1, 0]


def test_since_reaches_to_today():
    now = datetime(2026, 6, 1, tzinfo=UTC)
    ((start, end),) = dates.spans_in("who left since February?", now, [2026])
    assert (start, end) == (datetime(2026, 2, 1, tzinfo=UTC).timestamp(), now.timestamp() + DAY)
