import pytest

from bot.answer.delivery.my_channels import OFFER
from bot.answer.prompt import CLOSED_LINK
from bot.platform import PlatformError
from tests.doubles.chat import marker
from tests.doubles.model import Reply

ON = "/lore settings my_channels on"


@pytest.fixture
async def word(chat):
    """Said in a private channel of Ana's. She and Bo have `my_channels` on."""
    await chat.say(f"The vault opens with {(secret := marker())}.", "Cy", "private-board")
    chat.room.members = {"private-board": {"ana", "cy"}, "general": {"ana", "bo"}, "dm-cy": {"ana"}}
    for name in ("Ana", "Bo"):
        await chat.command(ON, name, f"dm-{name.lower()}")
    return secret


async def sees(chat, word, by="Ana", at="dm-ana", question="What opens the vault?"):
    return word in (await chat.prompt(question, by, at)).text


def last_buttons(chat):
    return [button.command for button in list(chat.room.posts.values())[-1].buttons]


@pytest.mark.both_databases
async def test_only_a_member_reads_a_channel_and_only_in_private(chat, model, word):
    assert await sees(chat, word)
    assert not await sees(chat, word, "Bo", "dm-bo")
    assert not await sees(chat, word, at="general")
    assert (await chat.command("/lore ask What opens the vault?")).confidential
    assert word in model.answers[-1].text


async def test_another_persons_direct_messages_are_never_read(chat, word):
    await chat.say(f"My own vault opens with {(own := marker())}.", "Cy", "dm-cy")
    assert not await sees(chat, own)


@pytest.mark.parametrize("how", ["leaves", "cannot be checked", "is excluded", "switches it off"])
async def test_lost_access_closes_the_channel_and_the_answers_from_it(chat, model, word, how):
    model.script(Reply(f"With {word}, {(said := marker())} [m1]."))
    await chat.ask("What opens the vault?", at="dm-ana")
    assert await sees(chat, said, question="Tell me more about that.")
    if how == "is excluded":
        await chat.command("/lore settings member_search off", at="private-board")
    elif how == "switches it off":
        await chat.command("/lore settings my_channels off", at="dm-ana")
    else:
        chat.room.members = {} if how == "leaves" else PlatformError("Down", permanent=False)
    prompt = await chat.prompt("Tell me more about that vault.", at="dm-ana")
    assert word not in prompt.text and said not in prompt.text


async def test_an_answer_from_a_channel_that_has_closed_steers_no_search(chat, model, word):
    await chat.start(embedding_model="service:small")
    await chat.upkeep()
    model.script(Reply(f"With {word} [m1]."))
    await chat.ask("What opens the vault?", at="dm-ana")
    chat.room.members = {}
    model.embedded.clear()
    await chat.ask("And that?", at="dm-ana")
    assert model.embedded and word not in str(model.embedded)


@pytest.mark.both_databases
@pytest.mark.parametrize("line", ["/memory reset confirm", "/lore settings retention_days 1 confirm"])
async def test_erasing_the_source_reaches_the_stored_answer(chat, model, word, line):
    chat.now += 3 * 86_400
    model.script(Reply(f"With {word} [m1]."))
    await chat.ask("What opens the vault?", at="dm-ana")
    await chat.command(line, at="private-board")
    stored = await chat.store.messages.latest((await chat.channel("dm-ana")).id, chat.now, 10)
    assert [message.text for message in stored] == ["What opens the vault?"]


async def test_facts_summaries_documents_and_data_are_read_too(chat, word):
    await chat.learn(("vault opens", "the vault", "opens with", word), at="private-board")
    await chat.add_documents({"rules.md": f"The vault is oiled with {(oil := marker())}."}, "private-board")
    (table := chat.folder / "keys.csv").write_text("vault_key,holder\n1,Cy\n")
    await chat.add_data("keys", table, "private-board")
    prompt = await chat.prompt("What opens the vault, and what is it oiled with?", at="dm-ana")
    assert word in prompt.section("facts") and "In #private-board:" in prompt.section("summary")
    assert oil in prompt.text and "vault_key" in prompt.text


async def test_a_shared_channel_shares_its_documents_and_not_its_data(chat):
    await chat.add_documents({"rules.md": f"The vault is oiled with {(oil := marker())}."}, "eng")
    (table := chat.folder / "keys.csv").write_text("vault_key,holder\n1,Cy\n")
    await chat.add_data("keys", table, "eng")
    await chat.command("/lore settings shared on", at="eng")
    prompt = await chat.prompt("What is the vault oiled with?")
    assert oil in prompt.text and "vault_key" not in prompt.text


async def test_an_answer_that_read_a_private_channel_has_no_web_tool(chat, word):
    await chat.say("The garden is green.", at="general")
    for name in ("Ana", "Bo"):
        await chat.command("/lore settings web on", name, f"dm-{name.lower()}")
    assert "read_url" not in (await chat.prompt("What opens the vault?", at="dm-ana")).tools
    assert "read_url" in (await chat.prompt("Is the garden green?", "Bo", "dm-bo")).tools


async def test_a_global_search_of_a_private_channels_facts_has_no_web_tool(chat, model, word):
    await chat.learn(("vault opens", "the vault", "opens with", word), at="private-board")
    for setting in ("web on", "mode graph-global"):
        await chat.command(f"/lore settings {setting}", at="dm-ana")
    model.utility = lambda _: Reply('{"points": [{"text": "Something is locked.", "score": 9}]}')
    prompt = await chat.prompt("Main themes?", at="dm-ana")
    assert word in model.background[-1].text and "read_url" not in prompt.tools


async def test_the_switch_is_offered_in_the_first_direct_message_and_on_a_miss(chat, model):
    assert OFFER in await chat.ask("Hello", at="dm-ana") and last_buttons(chat) == [ON]
    assert OFFER not in await chat.ask("What is a mutex?", at="dm-ana")
    search = Reply(tools=[("search_memory", {"query": "monitoring"})])
    model.answer = lambda request: Reply("Unknown.") if request.results else search
    assert OFFER in await chat.ask("What did we decide about monitoring?", at="dm-ana")
    assert OFFER not in await chat.ask("What did we decide about monitoring?")
    assert (await chat.command("/lore ask What did we decide about monitoring?", "Bo")).buttons[0].command == ON
    assert not (await chat.command(ON, "Bo")).failed  # it is his own choice, so he need not moderate
    assert OFFER not in await chat.ask("What did we decide about monitoring?", "Bo", "dm-bo")


async def test_a_link_brings_its_conversation_only_to_those_who_may_read_it(chat, word):
    await chat.command("/lore settings my_channels off", at="dm-ana")
    root = await chat.say("Shall we talk about next year?", "Cy", "private-board")
    await chat.say(f"Yes: {(plan := marker())}.", "Cy", "private-board", thread=root)
    question = f"Summarise https://chat.example/private-board/{root}"
    assert plan in (await chat.prompt(question, at="dm-ana")).section("linked")
    assert await sees(chat, plan, question="And who said that?")
    for by, at in (("Bo", "dm-bo"), ("Ana", "general")):
        prompt = await chat.prompt(question, by, at)
        assert plan not in prompt.text and CLOSED_LINK in prompt.text


async def test_unchanged_channels_cost_no_query_of_their_own(chat, word, monkeypatch):
    for n in range(20):
        await chat.say("Planned for March.", at=f"room{n}")
        chat.room.members[f"room{n}"] = {"ana"}
    await chat.ask("What is planned?", at="dm-ana")
    read, changes = set(), chat.store.search.changes
    monkeypatch.setattr(chat.store.search, "changes", lambda id_, *rest: read.add(id_) or changes(id_, *rest))
    assert await sees(chat, word)
    assert read == {(await chat.channel("dm-ana")).id}


async def test_why_names_the_sources_of_a_private_question_while_they_can_be_read(chat, model, word):
    model.script(Reply(f"With {word} [m1]."))
    await chat.command("/lore ask What opens the vault?")
    why = await chat.command("/lore why")
    assert why.confidential and "private-board" in why.text
    assert "private-board" not in (await chat.command("/lore why", "Bo")).text
    chat.room.members = {}
    assert "private-board" not in (await chat.command("/lore why")).text


async def test_no_command_or_tool_shows_a_stored_answer_once_its_source_is_closed(chat, model, word):
    model.script(Reply(f"The vault opens with {word} [m1]."), Reply("I do not know."))
    await chat.ask("What opens the vault?", at="dm-ana")
    chat.room.members, before = {}, len(model.answers)
    for line in ("/lore why", "/memory search vault", "/memory show", "/memory export", "/lore ask gist The vault?"):
        reply = await chat.command(line, at="dm-ana")
        assert word not in reply.text and not (reply.file and word.encode() in reply.file.content)
    for question in ("What did I miss?", "Summarise https://chat.example/private-board/id1"):
        assert word not in await chat.ask(question, at="dm-ana")
    assert not any(word in request.text for request in model.answers[before:])
