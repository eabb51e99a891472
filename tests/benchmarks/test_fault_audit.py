"""The fault script's audit finds what it is there to find."""

import pytest

from benchmarks.faults.audit import Findings, _match
from benchmarks.faults.load import answer_to
from bot.answer.attempt import GAVE_UP

QUESTIONS = ["How is ticket 1?", "How is ticket 2?"]
ONE, TWO = map(answer_to, QUESTIONS)


@pytest.mark.parametrize(
    ("posts", "problems"),
    [
        ([*ONE.split(" ", 1), TWO], set()),
        ([GAVE_UP, "The model took too long to answer. I found nothing about that in #ops."], set()),
        ([ONE], {"unanswered"}),
        ([ONE, ONE], {"unanswered", "answered twice"}),
        ([ONE, TWO, GAVE_UP], {"answered twice"}),
        ([ONE, TWO[:-5]], {"unanswered", "placeholder"}),
        (["_Thinking…_", ONE, TWO], {"placeholder"}),
    ],
)
def test_each_question_needs_one_whole_answer_or_one_apology(posts, problems):
    _match("a thread", QUESTIONS, posts, findings := Findings())
    assert set(findings.problems) == problems
