import json

from tests.doubles.chat import place


def test_with_nothing_configured_run_opens_a_chat_that_quotes(lorebot):
    done = lorebot("run", stdin="\ufeffThe vault is called osprey.\r\n\nWhat is the vault called?\n/memory reset\n")
    assert "> The vault is called osprey." in done.stdout and "Erase: `/memory reset confirm`" in done.stdout
    assert "OPENAI_API_KEY" in done.stderr


def test_the_demo_answers_its_questions_and_keeps_nothing(lorebot, tmp_path):
    done = lorebot("demo", stdin="Who owns billing?\nWhen is the launch?\nWhy did we choose Postgres?\n")
    assert all(words in done.stdout for words in ("Max owns billing", "17 March", "PostGIS"))
    assert list(tmp_path.iterdir()) == []


def test_ask_reports_its_route_and_cost(lorebot, model):
    done = lorebot("ask", "Hello?", "--channel", "eng", "--user", "Ana", "--json", env=model.env())
    assert json.loads(done.stdout) == {
        "answer": "Noted, reply0001.",
        "route": "direct",
        "sources": [],
        "model_calls": 1,
        "tokens": 100,
    }
    assert "Made the new terminal channel eng." in done.stderr
    assert "Did you mean eng?" in lorebot("ask", "Hello?", "--channel", "engg").stderr
    listed = json.loads(lorebot("channels", "--json").stdout)
    assert [(channel["id"], channel["messages"]) for channel in listed] == [
        ("terminal/local/eng", 1),
        ("terminal/local/engg", 1),
    ]


async def test_an_ambiguous_channel_fails_with_the_choices(lorebot, chat):
    lorebot("ask", "Hello", "--channel", "general")
    await chat.store.channels.ensure(place("general"))
    error = lorebot("ask", "Hello", "--channel", "general", fails=True).stderr
    assert "terminal/local/general" in error and "test/team/general" in error
