from tests.doubles.model import Reply


async def test_only_what_was_in_the_prompt_can_be_cited(chat, model):
    await chat.say("The vault is osprey.", by="Bo")
    model.script(Reply("Osprey [m1, m7], I think [m42](https://evil.example). See `rows[m1]`.", piece=2, pause=0.005))
    assert await chat.ask("What is the vault?") == (
        "Osprey [1], I think. See `rows[m1]`.\n\nSources: [1] Bo, [2 Mar 2026](https://chat.example/general/id1)"
    )
    assert "m7" not in chat.room.ever_shown and "evil" not in chat.room.ever_shown
    assert ("assistant", "Osprey, I think. See `rows[m1]`.") in (await chat.prompt("Sure?")).earlier


async def test_an_answer_that_cites_nothing_is_linked_to_what_it_repeats(chat, model):
    await chat.say("The vault is osprey.", by="Bo")
    await chat.say("Lunch is at noon.")
    model.script("The vault is called osprey.", "A mutex is a lock that one thread holds at a time.")
    assert (await chat.ask("What is the vault?")).endswith(
        "Related: Bo, [2 Mar 2026](https://chat.example/general/id1)"
    )
    assert "Related" not in await chat.ask("What is a mutex?")
