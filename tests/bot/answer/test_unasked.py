import asyncio
import json

import pytest

from bot.answer.help_channel.open_questions import asks, called_by, is_put_to
from bot.answer.help_channel.replies import answers_from
from memory_store.records import ReactionChange
from tests.doubles.chat import place
from tests.doubles.model import Reply

pytestmark = pytest.mark.both_databases

AGAIN = "The installer stops with error E1042, how do I get past it?"
FIX = "Delete the cache folder and run it again."


async def solve(chat, at="general", fix=FIX):
    root = await chat.say("The installer stops with error E1042. Any ideas?", "Bo", at)
    await chat.say(fix, "Ana", at, thread=root)
    return root


async def wonder(chat, text=AGAIN, by="Cy", **details):
    id_ = await chat.say(text, by, **details)
    await chat.idle()
    return id_


def post_for(chat, id_):
    return next((key, post) for key, post in chat.room.posts.items() if post.to.message_id == id_)


async def press(chat, id_, label, by="Cy"):
    [button] = [each for each in post_for(chat, id_)[1].buttons if each.label == label]
    return (await chat.command(button.command, by)).text


async def votes(chat):
    return [(vote.person_id, vote.helped) for vote in await chat.store.feedback.votes((await chat.channel()).id)]


@pytest.fixture
async def root(chat, model):
    model.answer = lambda request: Reply(f"Delete the cache [{request.mark('cache folder')}].")
    root = await solve(chat)
    await chat.command("/lore settings auto_answer on")
    return root


async def test_a_repeated_question_gets_one_cited_post_with_buttons_and_no_status(chat, model, root):
    id_ = await wonder(chat)
    await chat.deliver(id_)
    await chat.idle()
    [text], [request] = post_for(chat, id_)[1].versions, model.answers
    assert "Sources: [1]" in text and not chat.room.signals and not request.tools and "NO_ANSWER" in request.text
    assert [button.label for button in post_for(chat, id_)[1].buttons] == ["That helped", "Not right", "Ask a person"]


async def test_talk_that_is_no_matching_question_to_all_costs_no_call(chat, model, root):
    for text in ("lunch at noon?", "The installer stops with error E1042.", f"Ana: {AGAIN}", "Who has the van keys?"):
        await wonder(chat, text)
    await wonder(chat, thread=root)
    await wonder(chat, by="alertbot")
    assert not model.answers


async def test_an_earlier_asking_that_nobody_answered_is_no_match(chat, model):
    await chat.command("/lore settings auto_answer on")
    await wonder(chat, by="Bo")
    await wonder(chat)
    assert not model.answers


@pytest.mark.parametrize(
    "reply",
    ["Delete the cache folder.", "NO_ANSWER", "I don't know [{fix}].", "See [{asked}].", "[{fix}] does not say how."],
)
async def test_nothing_is_shown_without_a_source_that_answers(chat, model, root, reply):
    model.answer = lambda request: Reply(reply.format(fix=request.mark("cache"), asked=request.mark("Any ideas")))
    assert not chat.room.answers(await wonder(chat)) and len(model.answers) == 1 and not chat.room.signals


@pytest.mark.parametrize(("quoted", "is_shown"), [("cache folder", True), ("temp files", False)])
async def test_an_answer_in_another_language_needs_a_true_quotation(chat, model, root, quoted, is_shown):
    model.answer = lambda request: Reply(f'フォルダを削除してください [{request.mark("cache")} "{quoted}"]')
    assert bool(chat.room.answers(await wonder(chat))) == is_shown


async def test_without_an_encoder_a_question_mark_of_any_script_counts(chat, model, root):
    await wonder(chat, "installer error E1042")
    assert not model.answers
    assert chat.room.answers(await wonder(chat, "installer error E1042 ؟", "Di"))


async def test_the_encoder_tells_questions_and_missing_answers_in_any_language(chat, model, monkeypatch):
    monkeypatch.delenv("LOREBOT_EMBEDDING_MODEL")
    await chat.start()
    if not await chat.app.services.embedder.load():
        pytest.skip("the default embedding model cannot be loaded here")
    for asked, answer in (("Der Plotter zieht kein Papier ein. Was tun?", "Walze reinigen."), ("Pizza heute?", "Ja.")):
        await chat.say(answer, "Ana", thread=await chat.say(asked, "Bo"))
    await chat.command("/lore settings auto_answer on")
    await chat.upkeep()
    question = "weiß jemand, warum der Plotter kein Papier einzieht"
    model.answer = lambda request: Reply(f"Reinige die Walze [{request.mark('Walze')}].")
    await chat.start()  # so that the first question comes while the encoder loads
    _, asked = await asyncio.gather(chat.app.services.embedder.load(), wonder(chat, question))
    assert chat.room.answers(asked)
    for text in ("Pizza heute?", "Der Plotter zieht wieder Papier ein."):
        await wonder(chat, text)
    assert len(model.answers) == 1
    model.answer = lambda request: Reply(f"Clean the roller [{request.mark('Walze')}].")
    assert chat.room.answers(await wonder(chat, question, "Ed"))
    model.answer = lambda request: Reply(f"Zur Walze habe ich leider nichts gefunden [{request.mark('Walze')}].")
    assert not chat.room.answers(await wonder(chat, question, "Di")) and len(model.answers) == 3
    model.answer = lambda request: Reply("No he encontrado nada sobre eso.")
    await chat.ask("¿Dónde está la guía de la VPN?")
    gaps = (await chat.command("/lore gaps")).text
    assert "2 questions" in gaps and "warum der Plotter" in gaps and "bot could not: 1" in gaps


def test_english_words_must_bear_out_the_encoder_and_those_of_other_languages_need_not():
    scores = {"question": 0.6, "statement": 0.4, "small_talk": 0.0}
    questions = ["how do I mount the disk", "anyone got the door code", "wo liegt der Vertrag", "miten saan pääsyn"]
    statements = ["it may have to do with the driver", "that's how to mount it", "which would be the old port"]
    assert [text for text in questions + statements if asks(text, scores)] == questions


async def test_a_stop_word_in_common_does_not_tie_a_reply_to_its_source(chat):
    await chat.say("Die Walze ist mit der Bürste zu reinigen.")
    cited = dict.fromkeys(await chat.store.messages.latest((await chat.channel()).id, chat.now, 1), "")
    assert answers_from("Nimm die Bürste.", None, "Was tun?", cited)
    assert not answers_from("Das ist mit der Zeit unklar geworden.", None, "Was tun?", cited)


def test_a_name_may_follow_a_greeting_or_end_a_question_in_any_language():
    texts = ["Hallo Ana, geht es?", "hey, Ana: ready?", "Ana、どう？", "ça marche, Ana ?", "Is Ana in?"]
    assert [is_put_to(text, called_by(["Ana Silva"])) for text in texts] == [True, True, True, True, False]


@pytest.mark.parametrize(("at", "is_read"), [("general", True), ("private-staff", False)])
async def test_only_the_channels_own_documents_answer_unasked(chat, model, at, is_read):
    await chat.add_documents({"errors.md": f"If the installer stops with error E1042: {FIX}"}, at)
    await chat.command("/lore settings auto_answer on")
    model.answer = lambda request: Reply("Delete the cache [d1].")
    assert ("errors.md" in "".join(chat.room.answers(await wonder(chat)))) == bool(model.answers) == is_read


async def test_it_stays_silent_if_a_person_answers_while_it_writes(chat, root, monkeypatch):
    take_up = chat.store.unasked.take_up

    async def answered_first(question, limit):
        await chat.say("Reinstall it.", "Ana", thread=question.external_id)
        return await take_up(question, limit)

    monkeypatch.setattr(chat.store.unasked, "take_up", answered_first)
    assert not chat.room.answers(await wonder(chat)) and chat.model.answers


async def test_a_channel_has_an_hourly_limit(chat, root):
    await chat.start(auto_answers_per_hour=1)
    assert chat.room.answers(await wonder(chat)) and not chat.room.answers(await wonder(chat, by="Di"))
    chat.now += 3600
    assert chat.room.answers(await wonder(chat, by="Ed"))


async def test_without_a_model_it_links_the_earlier_thread(chat, root):
    await chat.start(model=False)
    [text] = chat.room.answers(await wonder(chat))
    assert f"https://chat.example/general/{root}" in text and "cache folder" in text


@pytest.mark.parametrize("guests", [set(), {"gus"}])
async def test_a_shared_channel_is_read_only_if_no_guest_would_see_it(chat, model, guests):
    await solve(chat, "dev")
    await chat.command("/lore settings shared on", at="dev")
    await chat.command("/lore settings auto_answer on")
    chat.room.members["general"] = guests
    await wonder(chat)
    assert any(FIX in request.text for request in model.answers) == (not guests)


async def test_asking_a_person_notifies_once_a_thread(chat, root):
    id_ = await wonder(chat)
    assert "Nobody is set" in await press(chat, id_, "Ask a person")
    assert (await chat.command("/lore settings escalate_to the helpers")).failed
    await chat.command("/lore settings escalate_to role:helpers")
    await press(chat, id_, "Ask a person")
    assert "already" in await press(chat, id_, "Ask a person", "Bo")
    [to] = [post.to for post in chat.room.posts.values() if post.to.notify_id]
    assert (to.message_id, to.notify_id, to.notifies_role) == (id_, "helpers", True)


async def test_a_thread_ranks_higher_once_its_asker_confirms_the_fix(chat):
    first, second = [await chat.say("The printer jams on Mondays, why?", by) for by in ("Bo", "Cy")]

    async def best():
        return (await chat.command("/memory search printer jams")).text.partition("https://chat.example/general/")[2]

    await chat.say("That didn't work.", "Bo", thread=first)
    await chat.say("That did it.", "Di", thread=first)
    for text in ("I will try.", "It is on its way.", "Back soon."):
        await chat.say(text, "Cy", thread=second)
    assert not (await best()).startswith(first)
    await chat.say("That did it, thanks", "Bo", thread=first)
    assert (await best()).startswith(first)


async def test_only_the_askers_vote_confirms_the_source(chat, root):
    id_, thread = await wonder(chat), ((await chat.channel()).id, root)
    await press(chat, id_, "That helped", "Di")
    assert thread not in (await chat.store.feedback.confirmations([thread]))[0]
    await press(chat, id_, "That helped")
    assert thread in (await chat.store.feedback.confirmations([thread]))[0]


async def test_a_thumb_on_an_answer_that_is_not_stored_is_recorded_and_taken_back(chat):
    await chat.start(model=False)
    id_ = await wonder(chat, addressed=True)
    for added, expected in ((True, [("di", False)]), (False, [])):
        change = ReactionChange(message_id=post_for(chat, id_)[0], emoji="👎🏽", person_id="di", added=added)
        await chat.inbox.reacted(place("general"), change)
        assert await votes(chat) == expected


@pytest.mark.parametrize("how", ["delete", "/memory forget-me confirm", "/memory reset confirm", "retention"])
async def test_votes_survive_an_edit_and_are_exported_and_erased(chat, root, how):
    id_ = await wonder(chat)
    await press(chat, id_, "Not right", "Ana")
    await chat.edit(id_, AGAIN.replace("E1042", "E1043"))
    records = map(json.loads, (await chat.command("/memory export")).file.content.splitlines())
    assert [each["source"] for each in records if each.get("derived") == "feedback"] == [id_]
    assert "thumbs down: 1" in (await chat.command("/lore gaps")).text
    chat.now += 2 * 86_400
    line = "/lore settings retention_days 1 confirm" if how == "retention" else how
    await (chat.delete(id_) if how == "delete" else chat.command(line))
    assert not await votes(chat) and "E1043" not in (await chat.command("/lore gaps")).text


async def test_a_forgotten_asker_leaves_no_gap_and_no_vote(chat, root):
    id_ = await wonder(chat)
    await chat.command("/lore settings escalate_to role:helpers")
    await press(chat, id_, "Ask a person")
    await press(chat, id_, "That helped", "Di")
    await wonder(chat, "Who has the van keys?")
    assert "2 questions" in (await chat.command("/lore gaps")).text
    await chat.command("/memory forget-me confirm", "Cy")
    assert "no question" in (await chat.command("/lore gaps")).text and not await votes(chat)
    assert "no longer remember" in await press(chat, id_, "Not right", "Di")


async def test_gaps_are_grouped_with_the_most_frequent_first(chat, model):
    await solve(chat)
    asked = [await chat.say("How do I export invoices as PDF?", "Bo"), await chat.say("Can invoices export?", "Cy")]
    await chat.say("lunch at noon?", "Cy")
    model.answer = lambda request: Reply("NO_ANSWER")
    await chat.ask("Where is the VPN guide?")
    lines = [line for line in (await chat.command("/lore gaps")).text.splitlines() if line[:1].isdigit()]
    assert len(lines) == 2 and "2 times" in lines[0] and all(f"/{id_}" in lines[0] for id_ in asked)
    assert "VPN" in lines[1] and "bot could not" in lines[1]
    assert (await chat.command("/lore gaps", "Bo")).failed and (await chat.command("/lore gaps soon")).failed
    chat.now += 2 * 86_400
    assert "no question" in (await chat.command("/lore gaps 1")).text


async def test_with_no_model_a_statement_that_was_kept_is_no_gap(chat):
    await chat.start(model=False)
    assert "I will remember that" in await chat.ask("The vault door is painted blue.")
    await chat.ask("Who waters the office plants?")
    gaps = (await chat.command("/lore gaps")).text
    assert "office plants" in gaps and "vault" not in gaps
