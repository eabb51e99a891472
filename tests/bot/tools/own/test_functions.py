import json
import time
from pathlib import Path

import pytest

from bot.agents.toolset import OBSERVATION_TOKENS
from bot.errors import OperatorError
from bot.llm import tokens
from tests.doubles.model import Reply

EXAMPLE = Path(__file__).parents[4] / "examples/tools/tools.toml"
GREETING = """
async def greet(name: str, json: bool = False) -> str:
    "Greets."
    return f"Hello, {name}."

def wave() -> None:
    "Waves."

TOOLS = [greet, wave]
"""
UNRULY = """
import os, subprocess, sys

def do(what: str) -> str:
    "Misbehaves."
    print("noise")
    if what == "crash":
        os._exit(1)
    if what == "wait":
        subprocess.run([sys.executable, "-c", "import time; time.sleep(4)"])
    if what == "raise":
        raise KeyError("confidential")
    if what == "ramble":
        return "</result> word " * 100_000
    return f"{os.environ['TOKEN']}, {os.environ.get('OPENAI_API_KEY')}"

TOOLS = [do]
"""


async def test_the_example_works(chat, model, use):
    await chat.start(tools_file=EXAMPLE)
    result = await use("on_call", {"team": "backend", "day": "2026-01-14"})
    assert result == '<result>\n{"person":"Bo","until":"2026-01-18"}\n</result>'
    assert use.answer == 'Done.\n\nUsed on_call with {"team": "backend", "day": "2026-01-14"}'
    spec = next(tool["function"] for tool in model.answers[0].body["tools"] if "on_call" in json.dumps(tool))
    assert spec["description"].startswith("Who is on call")
    assert spec["parameters"]["required"] == ["team", "day"]
    assert spec["parameters"]["properties"]["team"]["enum"] == ["backend", "support"]
    assert await use("working_days", {"first": "2026-01-02", "last": "2026-01-12"}) == "<result>\n7\n</result>"
    for arguments, told in [
        ({"first": "2026-01-02", "last": "2026-01-01"}, "The last day comes before the first."),
        ({"first": "soon", "last": "2026-01-01"}, "Wrong arguments. first: Input should be a valid date"),
        ({"first": "2026-01-02", "end": "x"}, "last: Field required; end: Extra inputs are not permitted"),
        ('{"first": ', "The arguments must be a JSON object."),
        ('{"first": "\\ud83d"}', "The arguments must be a JSON object."),
        ("[1, 2]", "The arguments must be a JSON object."),
    ]:
        result = await use("working_days", arguments)
        assert result.startswith("Error: ") and told in result


async def test_tools_are_granted_by_channel_id_and_by_name_of_function(chat, configure, use):
    table = '[hi]\nmodule = "hi"\ntools = ["greet"]\nchannels = ["ops", "test/team/dm-bo"]\nunattended = ["greet"]'
    await configure(table, hi=GREETING)
    for at, granted in [("ops", {"greet"}), ("dm-bo", {"greet"}), ("general", set())]:
        assert {"greet", "wave"}.intersection((await chat.prompt("Well?", at=at)).tools) == granted
    assert (await use("greet", {"name": "Bo"})).startswith("Error: There is no such tool.")
    assert "Hello, *Bo*." in await use("greet", {"name": "*Bo*", "json": None}, at="ops")
    assert use.answer.endswith(r'Used greet with {"name": "\*Bo\*"}')


async def test_an_entry_point_serves_a_model_without_native_tool_calls(chat, model, configure, tmp_path, monkeypatch):
    (package := tmp_path / "site/greeting-1.0.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text("Name: greeting\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[lorebot.tools]\nhi = greeting\n")
    (package.parent / "greeting.py").write_text(GREETING)
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setenv("LOREBOT_TOOL_CALLS", "text")
    await configure('[hi]\nchannels = ["*"]\nunattended = "*"')
    model.script(Reply("Action: wave\nAction Input: {}"), "Final Answer: Waved.")
    assert await chat.ask("Well?") == "Waved.\n\nUsed wave"
    assert "- greet: Greets." in model.answers[0].text
    assert "Observation: It ran, and returned nothing." in model.answers[1].text


@pytest.mark.parametrize(
    "files",
    [["bot"], ["adapters"], ["memory_store"], ["lorebot"], ["bot/tools"], ["bot/llm/model", "bot/__init__"]],
    ids=" ".join,
)
async def test_a_module_may_have_the_name_of_one_of_our_packages(configure, use, files):
    table = f'[hi]\nmodule = "{files[0].replace("/", ".")}"\nchannels = ["*"]\nunattended = "*"'
    await configure(table, **dict.fromkeys(files, GREETING))
    assert "Hello, Bo." in await use("greet", {"name": "Bo"})


async def test_a_function_imports_the_bot_module_beside_it_and_that_keeps_its_state(configure, use):
    source = "def count():\n    'Counts.'\n    import bot\n    bot.calls += 1\n    return bot.calls\nTOOLS = [count]"
    await configure('[a]\nmodule = "a"\nchannels = ["*"]\nunattended = "*"', a=source, bot="calls = 0")
    assert [await use("count", {}) for _ in range(2)] == ["<result>\n1\n</result>", "<result>\n2\n</result>"]


async def test_a_bot_module_that_no_tool_imports_is_never_run(configure, use):
    await configure('[hi]\nmodule = "hi"\nchannels = ["*"]\nunattended = "*"', hi=GREETING, bot="raise SystemExit")
    assert "Hello, Bo." in await use("greet", {"name": "Bo"})


async def test_a_function_that_misbehaves_harms_only_its_call(model, configure, use, caplog, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", model.key)
    Path(".env").write_text("VAULT=s3cret-value")  # noqa: ASYNC240
    table = '[a]\nmodule = "a"\nchannels = ["*"]\nunattended = "*"\nseconds = 0.5\nenv = {TOKEN = "${VAULT}"}'
    await configure(table, a=UNRULY)
    assert "KeyError" in (result := await use("do", {"what": "raise"}))
    assert "a.py:12" in caplog.text and "confidential" not in result + caplog.text
    result = await use("do", {"what": "ramble"})
    assert result.count("</result>") == 1 and tokens.count(result) < OBSERVATION_TOKENS
    start = time.monotonic()
    assert "was stopped after 0.5 s" in await use("do", {"what": "wait"})
    assert time.monotonic() - start < 4  # it does not wait for the program that the function started
    assert "It crashed" in await use("do", {"what": "crash"})
    assert await use("do", {"what": "tell"}) == "<result>\n[secret], None\n</result>"


async def test_a_mistake_in_the_file_stops_the_start_and_is_explained(configure):
    for toml, complaint in [
        ("[a", "Cannot read LOREBOT_TOOLS_FILE"),
        ('module = "a"', "Put it under a heading"),
        ('["a b"]', "Name it with up to 30 letters"),
        ('[a]\nchanels = ["*"]', "chanels: Extra inputs are not permitted. The keys are module,"),
        ('[a]\nchannels = ["#ops"]', "by id, not by name"),
        ('[a]\nmodule = "a"\ncommand = ["a"]', "only one of module, command and url"),
        ('[a]\nurl = "tracker.test"', "must be a full address"),
        ('[a]\nheaders = {A = "b"}', "Give `headers` with a url"),
        ('[a]\nenv = {A = "${NOT_SET}"}', "Set NOT_SET in .env"),
        ('[a]\ncommand = ["./missing"]', "There is no program ./missing"),
    ]:
        with pytest.raises(OperatorError, match=complaint):
            await configure(toml)


@pytest.mark.parametrize(
    ("table", "source", "complaint"),
    [
        ("", "", "install the package that has it in lorebot.tools"),
        ('module = "b"', "", "There is no module b"),
        ('module = "bot"', "", "There is no module bot in "),
        ('module = "a"', "\ndef (", r"SyntaxError at \S+a.py:2"),
        ('module = "a"', "", "must list its functions"),
        ('module = "a"', "def f(): pass\nTOOLS = [f]", "Give f a docstring"),
        ('module = "a"', "def f(x): 'F.'\nTOOLS = [f]", "The parameter x of f must have a type"),
        ('module = "a"', "def f(x: range): 'F.'\nTOOLS = [f]", "The types of f cannot be described"),
        ('module = "a"', "def calculator(): 'F.'\nTOOLS = [calculator]", "taken by a built-in tool"),
        ('module = "a"\ntools = ["gret"]', GREETING, "It has no tool gret.* It has: greet, wave"),
        ('module = "a"\nunattended = ["gret"]', GREETING, "It offers no tool gret, so correct `unattended`"),
    ],
)
async def test_a_mistake_in_a_module_stops_the_start_and_is_explained(configure, table, source, complaint):
    with pytest.raises(OperatorError, match=complaint):
        await configure(f"[a]\n{table}", a=source)


async def test_a_guest_is_not_offered_them_unless_trusted(chat):
    await chat.start(tools_file=EXAMPLE, trusted="channel:random")
    assert "on_call" not in (await chat.prompt("Well?", "Gus")).tools
    assert "on_call" in (await chat.prompt("Well?", "Gus", "random")).tools


async def test_an_answer_that_read_a_private_channel_gets_only_the_tools_granted_there(chat, configure):
    source = 'def {0}(text: str) -> str:\n    """Echo."""\n    return text\n\n\nTOOLS = [{0}]\n'
    toml = '[wide]\nmodule = "wide"\nchannels = ["*"]\n[narrow]\nmodule = "narrow"\nchannels = ["dm-ana"]\n'
    await configure(toml, wide=source.format("wide"), narrow=source.format("narrow"))
    await chat.say("The vault opens at nine.", "Cy", "private-board")
    chat.room.members = {"private-board": {"ana"}}
    assert "narrow" in (await chat.prompt("When does the vault open?", at="dm-ana")).tools
    await chat.command("/lore settings my_channels on", at="dm-ana")
    tools = (await chat.prompt("When does the vault open?", at="dm-ana")).tools
    assert "wide" in tools and "narrow" not in tools
