import threading
from contextlib import asynccontextmanager

import pytest

from bot.config.settings import Settings
from bot.errors import OperatorError
from bot.llm.chat_completions import ChatCompletionsModel
from bot.llm.connect import client_for, models_at
from bot.llm.model import ContextOverflow, ModelError, Request, ToolSpec, Turn, UnusableReply
from bot.llm.part import unsourced
from bot.llm.structured import Shape, ask_for
from tests.doubles.model import Reply

HELLO = Request((Turn("system", unsourced("Be brief.")), Turn("user", unsourced("confidential greetings"))))
WITH_TOOL = Request(HELLO.turns, (ToolSpec("add", "Adds.", {"type": "object", "properties": {}}),))
both_apis = pytest.mark.parametrize("api", ["chat", "responses"])


@asynccontextmanager
async def connected(service, api="auto", **env):
    settings = Settings(**service.env() | {"LOREBOT_MODEL_API": api} | env)
    async with client_for(settings) as client:
        yield (await models_at(client, settings))[0]


@both_apis
async def test_text_is_streamed_and_counted(model, api):
    model.script("Hello to you, too.")
    drafts = []
    async with connected(model, api) as llm:
        completion = await llm.complete(HELLO, drafts.append)
    assert drafts == ["Hello t", "Hello to you,", "Hello to you, too."]
    assert (completion.turn.text, completion.tokens) == ("Hello to you, too.", 100)


async def test_the_responses_api_stores_nothing_and_gets_its_reasoning_back(chat, model):
    await chat.start(model_api="responses")
    model.script(Reply(tools=[("calculator", {"expression": "1 + 1"})]), "Two.")
    assert await chat.ask("One and one?") == "Two."
    assert [(request.path, request.body["store"]) for request in model.answers] == [("/v1/responses", False)] * 2
    assert [item["type"] for item in model.answers[1].turns[2:]] == [
        "reasoning",
        "function_call",
        "function_call_output",
    ]
    assert model.answers[1].turns[2]["encrypted_content"] == "sealed" and model.answers[1].results == ["2"]


async def test_any_other_base_url_means_chat_completions(model):
    async with connected(model, LOREBOT_TOOL_CALLS="native") as llm:
        assert isinstance(llm, ChatCompletionsModel)
    assert Settings().uses_openai and Settings(OPENAI_BASE_URL="https://eu.api.openai.com/v1/").uses_openai
    assert not Settings().has_model and Settings(OPENAI_BASE_URL="http://localhost:11434/v1").has_model


@both_apis
@pytest.mark.parametrize(
    ("reply", "sentence", "calls"),
    [
        (Reply("Half an ans", finish=None), "cut off", 1),
        (Reply("Half", error={"code": "server_error", "message": "boom"}), "failed", 1),
        (Reply(""), "no usable answer", 1),
        (Reply(status=500), "failed", 3),
        (Reply(status=429), "busy", 3),
        (Reply(status=404), "not found", 1),
    ],
)
async def test_failures_are_bounded_and_have_a_plain_sentence(model, api, reply, sentence, calls):
    model.script(reply)
    async with connected(model, api) as llm:
        with pytest.raises(ModelError) as raised:
            await llm.complete(HELLO)
    assert sentence in raised.value.plain and len(model.answers) == calls


@pytest.mark.parametrize("after", [0, 7])
async def test_a_model_that_hangs_is_given_up_on(model, after):
    model.script(Reply("Some words and more", hold=threading.Event(), hold_after=after))
    async with connected(model, LOREBOT_MODEL_TIMEOUT="0.3") as llm:
        with pytest.raises(ModelError) as raised:
            await llm.complete(HELLO)
    assert raised.value.plain in ("The model took too long to answer.", "The model's answer was cut off.")


async def test_an_error_that_echoes_the_request_is_logged_without_it(model):
    model.script(Reply(status=400, error={"message": f"bad input 'confidential greetings' for {model.key}"}))
    async with connected(model) as llm:
        with pytest.raises(ModelError, match=r"bad input '… …' for \[secret\]"):
            await llm.complete(HELLO)


def call(**delta):
    return {"tool_calls": [delta]}


@pytest.mark.parametrize(
    "deltas",
    [
        [call(index=0, id="a", function={"name": "add"}), call(index=1, id="b", function={"name": "add"}),
         call(index=0, function={"arguments": '{"n": 1}'}), call(index=1, function={"arguments": '{"n": 2}'})],
        [call(function={"name": "add", "arguments": '{"n":'}), call(function={"arguments": " 1}"}),
         call(function={"name": "add", "arguments": '{"n": 2}'})],
        [call(index=0, function={"name": "add", "arguments": {"n": n}}) for n in (1, 2)],
        [call(index=0, id="a", function={"name": "add", "arguments": "{}"}),
         *(call(index=0, function={"arguments": piece}) for piece in ('{"n": 1}{"n"', ": 2}"))],
        [*(call(index=0, id=id_, function={"name": "add"}) for id_ in "ab"),
         call(index=0, function={"arguments": '{"n": 1}{"n": 2}'})],
        [*(call(index=0, id=id_, function={"name": "add"}) for id_ in "ab"),
         call(index=0, id="b", function={"arguments": '{"n": 2}'}),
         call(index=0, id="a", function={"arguments": '{"n": 1}'})],
    ],
    ids=["interleaved", "no index", "always index 0", "glued", "names first", "by id"],
)  # fmt: skip
async def test_tool_calls_are_read_however_servers_send_them(model, deltas):
    model.script(Reply(deltas=[{"reasoning_content": "hmm"}, *deltas]))
    async with connected(model) as llm:
        turn = (await llm.complete(WITH_TOOL)).turn
    assert [(c.name, c.arguments) for c in turn.calls] == [("add", '{"n": 1}'), ("add", '{"n": 2}')]
    assert len({c.id for c in turn.calls}) == 2 and turn.text == ""


@pytest.mark.parametrize(
    ("complaint", "accepted"),
    [
        ("Use 'max_completion_tokens' instead of 'max_tokens'", lambda body: "max_completion_tokens" in body),
        ("Unknown field stream_options", lambda body: "stream_options" not in body),
        ("Function tools with reasoning_effort are not supported", lambda body: body.get("reasoning_effort") == "none"),
    ],
)
async def test_a_refused_parameter_is_changed_once_and_for_all(model, complaint, accepted):
    model.answer = lambda r: Reply("Fine.") if accepted(r.body) else Reply(status=400, error={"message": complaint})
    async with connected(model) as llm:
        assert [(await llm.complete(WITH_TOOL)).turn.text for _ in range(2)] == ["Fine."] * 2
    assert len(model.answers) == 3 and model.answers[-1].tools == ["add"]


async def test_an_overflow_teaches_the_window(model):
    error = {"type": "exceed_context_size_error", "message": "too long", "n_ctx": 2048}
    model.script(Reply(status=400, error=error))
    async with connected(model) as llm:
        with pytest.raises(ContextOverflow):
            await llm.complete(HELLO)
        assert llm.max_prompt_tokens == 1536


@pytest.mark.parametrize(
    ("entry", "pages", "room"),
    [
        ({"max_model_len": 8000}, {}, 6000),
        ({"owned_by": "llamacpp"}, {"/props": {"default_generation_settings": {"n_ctx": 2048}}}, 1536),
        ({"owned_by": "library"}, {"/api/ps": {"models": [{"name": "answer:latest", "context_length": 8000}]}}, 6000),
        ({"owned_by": "unsloth"}, {"/api/ps": {"models": []}}, 3072),
        ({}, {"/api/v0/models": {"data": [{"id": "answer", "loaded_context_length": 8000}]}}, 6000),
    ],
    ids=["vLLM", "llama.cpp", "Ollama", "Ollama, not loaded", "LM Studio"],
)
async def test_the_server_is_asked_for_its_window(model, entry, pages, room):
    model.pages = {"/v1/models": {"data": [{"id": "answer"} | entry]}} | pages
    async with connected(model, LOREBOT_MODEL="") as llm:
        assert llm.max_prompt_tokens == room


@pytest.mark.parametrize(
    ("env", "complaint"),
    [({"OPENAI_API_KEY": "sk-wrong"}, "OPENAI_API_KEY was refused"), ({"LOREBOT_MODEL": ""}, "answer, utility")],
)
async def test_start_up_stops_on_what_the_operator_must_mend(model, env, complaint):
    with pytest.raises(OperatorError, match=complaint):
        async with connected(model, **env):
            pass


class Pet(Shape):
    name: str
    tricks: list[str] = []  # noqa: RUF012


@both_apis
@pytest.mark.parametrize(
    "reply",
    [
        Reply('Sure!\n```json\n{"name": "Rex", "tricks": ["sit"]}\n```'),
        Reply('{"name": "Rex", "tricks": ["sit", "roll ov', finish="length"),
    ],
)
async def test_json_is_taken_from_prose_and_from_a_reply_that_ran_on(model, api, reply):
    model.script(reply)
    async with connected(model, api) as llm:
        assert await ask_for(Pet, llm, "Name a pet.", unsourced("Go")) == Pet(name="Rex", tricks=["sit"])
    body = model.answers[0].body
    schema = (body["text"]["format"] if api == "responses" else body["response_format"]["json_schema"])["schema"]
    assert schema["required"] == ["name", "tricks"] and schema["additionalProperties"] is False


@pytest.mark.parametrize("text", ["Rex", '{"name": ["Rex"]}', '{"name": "Re'])
async def test_json_of_the_wrong_shape_is_a_failure(model, text):
    model.script(text)
    async with connected(model) as llm:
        with pytest.raises(UnusableReply):
            await ask_for(Pet, llm, "Name a pet.", unsourced("Go"))
