"""Secrets that are pasted on Slack."""

from tests.adapters.slack.team import eventually
from tests.doubles.invented_keys import github_token, noise


async def test_a_secret_is_masked_within_slacks_markup_and_its_author_is_told_in_private(team):
    address = f"{noise(16)}@db.example.com"
    await team.say(f"postgres://app:<mailto:{address}|{address}>/app _{github_token()}_", "bo")
    await team.say(f"<https://app:a&amp;{address}/app|staging>", "bo")
    await team.idle()
    assert sorted(await team.stored()) == [
        "postgres://app:[masked password]@db.example.com/app _[masked GitHub token]_",
        "staging (https://app:[masked password]@db.example.com/app)",
    ]
    await eventually(lambda: str(team.private()).count("rotate it") >= 2)
