import asyncio
import json
import os
import signal
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lorebot import logs
from lorebot.cli.parser import app_for
from lorebot.evaluation import scoring
from tests.doubles.chat import marker, on_disk, place
from tests.doubles.model import Reply

EXAMPLE = Path(__file__).parents[3] / "examples/questions.jsonl"


@pytest.fixture
def run(model, monkeypatch):
    """The command line, in this process."""
    for name, value in model.env().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(logs, "set_up", lambda *_, **__: None)  # or it would replace pytest's handlers
    return lambda *arguments: CliRunner().invoke(app_for(arguments[:1]), list(map(str, arguments)))


def written(*rows):
    Path("q.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return "q.jsonl"


def verdicts(done):
    return [result["verdict"] for result in json.loads(done.stdout)["results"]]


def test_the_example_is_marked_against_the_demo_and_keeps_nothing(run, model, tmp_path):
    model.script("Max does.", "On 3 March.", "For PostGIS.", "Osprey.", "€300.00", "On Tuesdays.")
    done = run("eval", EXAMPLE, "--demo", "--yes")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert done.exit_code == 0 and ["auto", "5", "1", "0", "83.3%"] in [row[:5] for row in rows]
    assert ["·", "changed", "1", "1", "0", "50.0%", "0.53", "2", "200"] in [row[:9] for row in rows]
    assert "expected: 17 March\n  answered: On 3 March." in done.stdout and scoring.BY_WORDS in done.stdout
    assert "Max owns billing" in model.answers[0].text and list(tmp_path.iterdir()) == []


def test_nothing_is_spent_before_the_cost_is_accepted(run, model):
    done = run("eval", EXAMPLE, "--demo", "--mode", "auto", "--mode", "rewoo", "--judge", "--summarise")
    assert "6 questions in auto, rewoo takes roughly 38 model calls" in done.stderr
    assert "--yes" in str(done.exception) and model.answers == model.background == []


def test_a_channel_remembers_no_question_and_none_sees_another(run, model, tmp_path):
    first, second, reply = marker(), marker(), marker()
    run("ask", "The vault is called osprey.", "--channel", "eng", "--user", "Ana")
    before = run("channels", "--json").stdout
    model.answer = lambda request: Reply(f"{reply} [{request.mark('osprey')}]")
    file = written({"question": f"Which vault, {first}?", "answer": reply}, {"question": second, "answer": "Ana"})
    done = run("eval", file, "--channel", "eng", "--mode", "auto", "--mode", "react", "--yes", "--json")
    assert verdicts(done) == ["right", "right", "wrong", "wrong"]  # Ana is named only in the line of sources
    totals = json.loads(done.stdout)["modes"]
    assert [(totals[mode]["accuracy"], totals[mode]["tokens"]) for mode in ("auto", "react")] == [(0.5, 200)] * 2
    assert first not in model.answers[-1].text and not any(reply in request.text for request in model.answers)
    assert run("channels", "--json").stdout == before
    Path(file).unlink()
    assert not any(on_disk(tmp_path, word) for word in (first, second, reply))


async def test_a_chat_channels_own_limits_do_not_bind_an_evaluation(run, model, chat, monkeypatch):
    await chat.store.channels.ensure(place("general"))
    for limit in ("QUESTIONS_PER_MINUTE", "DAILY_TOKENS_PER_PERSON", "DAILY_TOKENS_PER_CHANNEL"):
        monkeypatch.setenv(f"LOREBOT_{limit}", "1")
    file = written(*[{"question": "Hello?", "answer": "Noted"}] * 2)
    done = await asyncio.to_thread(run, "eval", file, "--channel", "general", "--yes", "--json")
    assert verdicts(done) == ["right", "right"]


def test_the_sql_below_an_answer_is_not_marked(run, model):
    Path("pets.csv").write_text("name,legs\nrex,4\n")
    run("data", "add", "pets.csv", "--name", "pets", "--channel", "eng")
    query = {"source": "pets", "query": "SELECT name FROM pets WHERE legs = 4"}
    model.script(Reply(tools=[("sql_db_query", query)]), "Three.")
    done = run("eval", written({"question": "Legs?", "answer": 4}), "--channel", "eng", "--yes", "--json")
    (result,) = json.loads(done.stdout)["results"]
    assert "rex" in model.answers[1].results[0]
    assert (result["answer"], result["verdict"], result["model_calls"]) == ("Three.", "wrong", 2)


def test_a_failure_is_neither_right_nor_wrong_though_its_quotations_hold_the_answer(run, model):
    model.script(Reply(status=404), "On 17 March.")
    rows = [{"question": "When is the launch?", "answer": "17 March"}] * 2
    done = run("eval", written(*rows, {"question": "why " * 17_000, "answer": "x"}), "--demo", "--yes", "--json")
    report = json.loads(done.stdout)
    assert [report["modes"]["auto"][key] for key in ("right", "wrong", "failed", "accuracy")] == [1, 0, 2, 1]
    assert report["results"][0]["failure"] == "The model was not found."
    assert "too long" in report["results"][2]["failure"] and "2 of 3 answers failed" in str(done.exception)


def test_a_spent_budget_ends_the_run(run, model, monkeypatch):
    monkeypatch.setenv("LOREBOT_DAILY_TOKENS", "10")
    done = run("eval", EXAMPLE, "--demo", "--yes")
    assert "Stopped after 5 of 6 answers." in done.stdout and model.answers == []
    assert "5 failures in a row. LOREBOT_DAILY_TOKENS" in str(done.exception)


def test_a_judge_decides_and_its_failure_is_no_wrong_answer(run, model):
    replies = iter(['{"right": true}', '{"right": false}', "Hard to say."])
    model.utility = lambda request: Reply(next(replies))
    model.script("The firmware engineer.", "Not PostGIS.", "300")
    done = run("eval", EXAMPLE, "--demo", "--limit", 3, "--judge", "--yes", "--json")
    report = json.loads(done.stdout)
    assert verdicts(done) == ["right", "wrong", "failed"] and "judge" in report["results"][2]["failure"]
    assert (report["judge_tokens"], report["modes"]["auto"]["tokens"]) == (300, 300)
    assert '"expected": ["Max"], "answer": "The firmware engineer."' in model.background[0].text


def test_ctrl_c_reports_what_ran(run, model):
    never = threading.Event()

    def answer(request):
        if len(model.answers) == 1:
            return Reply("Max.")
        os.kill(os.getpid(), signal.SIGINT)
        return Reply("Too late.", hold=never)

    model.answer = answer
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    try:
        done = run("eval", EXAMPLE, "--demo", "--yes", "--json")
    finally:
        signal.signal(signal.SIGINT, before)
        never.set()
    assert (done.exit_code, verdicts(done), json.loads(done.stdout)["planned"]) == (130, ["right"], 6)


def test_locomo_chats_get_a_channel_each_in_a_throwaway_database(run, model, tmp_path):
    def sample(pet, *questions):
        turns = [{"speaker": "Ana", "dia_id": "D1:1", "text": f"I adopted a {pet}."}]
        conversation = {"session_1": turns, "session_1_date_time": "1:56 pm on 8 May, 2023"}
        return {"conversation": conversation, "qa": [{"question": "Ana's pet?", "evidence": []} | q for q in questions]}

    chats = [
        sample("ferret", {"category": 3, "answer": "A ferret; she said so"}, {"category": 5}),
        sample("gecko", {"category": 2, "answer": 2023}),
    ]
    Path("locomo.json").write_text(json.dumps(chats))
    model.script("A ferret.", "In 2023.")
    done = run("eval", "locomo.json", "--summarise", "--yes", "--json")
    assert verdicts(done) == ["right", "right"] and len(model.background) == 2
    assert list(json.loads(done.stdout)["modes"]["auto"]["categories"]) == ["open-domain", "temporal"]
    asked = model.answers[1]
    assert "gecko" in asked.text and "ferret" not in asked.text and asked.section("summary")
    assert "search_memory" in asked.tools and "wikipedia" not in asked.tools
    assert [file.name for file in tmp_path.iterdir()] == ["locomo.json"]


@pytest.mark.parametrize(
    ("content", "arguments", "error"),
    [
        ('{"question": "Who?"}\n\noops', ["--demo"], "or a list of those.\nLine 3 is not JSON."),
        ('{"question": "Who?", "answer": "?"}', ["--demo"], 'Line 1 needs an "answer"'),
        ("", ["--demo"], "holds no question"),
        ('[{"question": "Who?"}]', [], "as LoCoMo: 'conversation' is missing"),
        ('{"question": "Who?", "answer": "Max"}', [], "either --channel NAME or --demo"),
        ('{"question": "Who?", "answer": "Max"}', ["--channel", "eng"], "There is no channel eng"),
        ('{"question": "Who?", "answer": "Max"}', ["--demo", "--mode", "fast"], "There is no mode 'fast'"),
    ],
)
def test_bad_input_is_named_before_any_call(run, model, content, arguments, error):
    Path("q.jsonl").write_text(content)
    assert error in str(run("eval", "q.jsonl", "--yes", *arguments).exception) and model.answers == []


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("It is **March 17th**.", "17 March", True),
        ("40000 points", "40,000", True),
        ("Chez Intermarché", "intermarche", True),
        ("担当は山田さんです", "山田", True),
        ("Maxine", "Max", False),
        ("5.3", "3.5", False),
        ("Yes", "No", False),
        ("The week after 9 June", "the week before 9 June", False),
    ],
)
def test_marking_by_words(answer, expected, right):
    assert scoring.holds(answer, [expected]) == right
