"""A steady load of messages and questions, and a model whose answer to each question is known beforehand."""

import itertools
import random
import re
import threading
from collections.abc import Sequence

from benchmarks.faults.teams import CHANNELS, Said, Team
from tests.doubles.model import Reply, Request

PRIVATE_WORD = "osprey"  # in every message and answer, so it must be in no log
_MESSAGES_A_SECOND = 4  # on each platform
_QUESTIONS, _FOLLOW_UPS = 0.2, 0.3  # shares of the messages, and of the questions
_NUMBER = re.compile(r"ticket (\d+)")


def answer_to(question: str) -> str:
    """Return the expected answer. One in ten takes two posts on Discord, and one in fifty takes two on Slack."""
    number = int(_NUMBER.findall(question)[-1])
    sentences = 230 if number % 50 == 0 else 65 if number % 10 == 0 else 3
    return " ".join(f"Step {n} of {PRIVATE_WORD} ticket {number} is done." for n in range(sentences)) + " That is all."


def reply_to(request: Request) -> Reply:
    """Script the model's reply. It streams for 0.1 to 2 seconds, and one in seven follows a tool call."""
    question = request.section("question")
    number, text = int(_NUMBER.findall(question)[-1]), answer_to(question)
    if number % 7 == 0 and not request.results:
        return Reply(tools=[("calculator", {"expression": f"{number} * 2"})])
    return Reply(text, piece=len(text) // 10 + 1, pause=random.Random(number).uniform(0.01, 0.2))


class Load:
    def __init__(self, teams: Sequence[Team], seed: int) -> None:
        self.said: list[Said] = []
        self._teams = teams
        self._random = random.Random(seed)
        self._numbers = itertools.count(1)
        self._latest: dict[tuple[str, str], Said] = {}
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._talk, daemon=True)

    def greet(self) -> None:
        """A moderator mentions the bot in each channel, so that it remembers the talk there."""
        for team, channel in itertools.product(self._teams, CHANNELS):
            self._ask(team, "ana", channel, None)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join()

    def delete_oldest(self) -> None:
        """Delete the oldest message that is not a question, on each platform."""
        for team in self._teams:
            team.delete(next(s for s in self.said if s.platform == team.name and not (s.conversation or s.deleted)))

    def _talk(self) -> None:
        chance = self._random
        while not self._stopped.wait(chance.expovariate(_MESSAGES_A_SECOND * len(self._teams))):
            team, at = chance.choice(self._teams), chance.choice(CHANNELS)
            by = chance.choice(team.people)
            if chance.random() < _QUESTIONS:
                self._ask(team, by, at, self._latest[team.name, at] if chance.random() < _FOLLOW_UPS else None)
            else:
                text = f"Build {next(self._numbers)} of {PRIVATE_WORD} passed on runner {chance.randrange(40)}."
                self.said.append(team.say(text, by, at, asking=False))

    def _ask(self, team: Team, by: str, at: str, after: Said | None) -> None:
        text = f"How is {PRIVATE_WORD} ticket {next(self._numbers)} going?"
        self._latest[team.name, at] = said = team.say(text, by, at, asking=True, after=after)
        self.said.append(said)
