import pytest

from bot.messages import Incoming
from bot.router import Decision, decide
from memory_store.records import NewMessage, Person, Place

IGNORE = Decision("ignore")


def decided(text, *, addressed=True, served=True, is_bot=False):
    message = NewMessage("1", Person("U1", "Ana", is_bot), text, 0)
    return decide(Incoming(Place("slack", "T1", "C1"), message, addressed), served=served)


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("Who is on call?", Decision("question", "Who is on call?")),
        ("/lore ask rewoo Why?", Decision("question", "Why?", "rewoo")),
        ("/memory show", Decision("command", "/memory show")),
        ("", Decision("command", "/lore help")),
        ("HELP ?!", Decision("command", "/lore help")),
        ("help me", Decision("question", "help me")),
    ],
)
def test_a_mention_is_a_question_or_a_command(text, decision):
    assert decided(text) == decision


@pytest.mark.parametrize("how", [{"addressed": False}, {"is_bot": True}])
def test_other_messages_are_remembered_unless_they_are_commands_or_empty(how):
    assert decided("Lunch?", **how) == Decision("remember", "Lunch?")
    assert decided("/memory reset", **how) == decided("", **how) == IGNORE


def test_only_commands_get_through_where_the_bot_does_not_serve():
    assert decided("/memory forget-me", served=False) == Decision("command", "/memory forget-me")
    assert decided("Hello?", served=False) == decided("Hello.", addressed=False, served=False) == IGNORE
