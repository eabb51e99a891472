import pytest

from tests.doubles.model import Reply

TABLE = b"n,square\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(30))


async def test_an_attached_table_is_read_and_a_long_result_goes_to_the_thread(team, slack, model):
    model.script(Reply(tools=[("sql_db_query", {"query": "SELECT * FROM squares"})]), "All of them.")
    file = slack.file("squares.csv", TABLE)
    ts = await team.ask("List them", subtype="file_share", files=[{"id": file["id"], "file_access": "check_file_info"}])
    assert "30 rows from squares" in team.answers(ts)[0] and "29,841" in slack.uploads[0]
    assert slack.calls["files.completeUploadExternal"][0]["thread_ts"] == ts
    await team.event({"type": "file_deleted", "file_id": file["id"]})
    assert "no data source" in await team.command("/lore data")


@pytest.mark.parametrize("cause", ["files:read", "not kept in Slack"])
async def test_a_login_page_is_no_file_and_the_token_stays_with_slack(team, slack, cause):
    file = slack.file("squares.csv", TABLE)
    if cause == "files:read":
        slack.faults["download"].append("signed out")
    else:  # the same server, under a name that is not Slack's
        file["url_private"] = file["url_private"].replace("127.0.0.1", "localhost")
    [answer] = team.answers(await team.ask("", subtype="file_share", files=[file]))
    assert "I could not read squares.csv" in answer and cause in answer
