import pytest

pytestmark = pytest.mark.both_databases


async def test_any_text_can_be_stored_and_searched(chat):
    await chat.start(model=False)
    await chat.say("half an emoji \ud83d, a NUL \0 and '); DROP TABLE messages; -- 100% :name \\", by="O'Neil %s")
    assert "DROP TABLE messages" in await chat.ask('"drop" NEAR(table* AND -^:? & | !')


async def test_any_id_can_be_listed(chat):
    ids = ['a"b', "c\\", "{d,e}", "NULL", "f'g", "", "ü"]
    for id_ in ids:
        await chat.store.admission.claim((channel := await chat.channel()).id, id_)
    await chat.say("Kept.")
    assert (await chat.store.erasure.messages(channel.id, ids)).messages == 0
    assert (await chat.store.erasure.messages(channel.id, [*ids, "id1"])).messages == 1
