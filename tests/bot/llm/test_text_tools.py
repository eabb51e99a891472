import pytest

from tests.doubles.model import Reply


@pytest.mark.parametrize(
    "action",
    [
        'Thought: I should work it out\nAction: calculator\nAction Input: {"expression": "6 * 7"}',
        '**Action:** `calculator`\n**Action Input:**\n```json\n{"expression": "6 * 7"}\n```',
        "Action: calculator\nAction Input: 6 * 7\nObservation: 41\nFinal Answer: It is 41.",
        'Action: calculator({"expression": "6 * 7"})',
    ],
)
async def test_an_action_in_text_is_run_and_never_shown(chat, model, action):
    await chat.start(tool_calls="text")
    model.script(Reply(action, pause=0.005), Reply("Thought: I know\nFinal Answer: It is 42.", pause=0.005))
    assert await chat.ask("Six sevens?") == "It is 42."
    assert model.answers[0].tools == [] and "- calculator: Works out" in model.answers[0].text
    assert model.answers[1].turns[-1] == {"role": "user", "content": "Observation: 42"}
    assert not any(word in chat.room.ever_shown for word in ("Thought", "Action", "Final", "41"))


@pytest.mark.parametrize("answer", ["Just an answer.", "Two things.\nAction: Bo renews the certificate."])
async def test_a_reply_that_ignores_the_protocol_is_the_answer(chat, model, answer):
    await chat.start(tool_calls="text")
    model.script(answer)
    assert await chat.ask("Well?") == answer


async def test_a_server_that_refuses_tools_gets_the_text_protocol_from_then_on(chat, model):
    refusal = Reply(status=400, error={"message": "gemma does not support tools"})
    model.answer = lambda request: refusal if request.tools else Reply("Final Answer: Fine.")
    assert [await chat.ask("Well?"), await chat.ask("And?")] == ["Fine.", "Fine."]
    assert len(model.answers) == 3
