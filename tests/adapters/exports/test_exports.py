import gzip
import json
import zipfile

import pytest

from adapters.exports.detect import open_export
from adapters.exports.rows import BadRow, Skipped
from bot.errors import OperatorError
from memory_store.records import NewMessage, Person, Place

ROW = {"id": 7, "author": "Zoë", "time": "2025-03-01T10:00:00Z", "text": "Café?"}


def read(path):
    with open_export(path) as histories:
        return [(history.place, list(history.rows())) for history in histories]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("time", ["2025-03-01T11:00:00+01:00", "2025-03-01 10:00", 1740823200, "1740823200000"])
def test_json_lines_as_people_save_them(tmp_path, encoding, time):
    (tmp_path / "a.txt").write_bytes(f"\r\n{json.dumps(ROW | {'time': time}, ensure_ascii=False)}\r\n".encode(encoding))
    assert read(tmp_path / "a.txt") == [(None, [NewMessage("7", Person("zoë", "Zoë"), "Café?", 1740823200)])]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"id": 8, "auth', "not JSON"),
        (b"[1]", "not a JSON object"),
        (json.dumps({"id": 8, "author": "Bo", "text": "x"}).encode(), 'no "time"'),
        (json.dumps(ROW | {"id": 8, "time": "01/02/2025"}).encode(), "not like 2026-03-01"),
        (json.dumps(ROW | {"id": 8, "text": None}).encode(), '"text" is empty'),
        (json.dumps(ROW | {"text": "Other"}).encode(), "same id"),
        (json.dumps(ROW | {"author": "Bo"}).encode(), "same id"),
        (json.dumps(ROW | {"id": 8, "time": "20250301100000"}).encode(), "not like 2026-03-01"),
        (json.dumps(ROW | {"id": 8}, ensure_ascii=False).encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_are_read(tmp_path, line, reason):
    (tmp_path / "a.jsonl").write_bytes(
        b"\n".join([json.dumps(ROW).encode(), line, json.dumps(ROW | {"id": 9}).encode()])
    )
    ((_, (first, bad, last)),) = read(tmp_path / "a.jsonl")
    assert (first.id, bad.line, last.id) == ("7", 2, "9") and reason in bad.reason


@pytest.mark.parametrize(
    "content", [b"", b"id,author\n1,Ana\n", b'[\n{"id": 1}\n]', b"PK\x03\x04cut short", b"\x89PNG\0\0"]
)
def test_other_files_are_refused_with_a_remedy(tmp_path, content):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(OperatorError, match=r"Give a Slack export|Download it again"):
        read(tmp_path / "a")


def test_a_slack_export_gives_the_live_channels_with_names_for_ids(tmp_path):
    day = [
        {"subtype": "channel_join", "user": "U1", "ts": "1700000000.000100", "text": "joined"},
        {"user": "U1", "ts": "1700000001.000100", "thread_ts": "1700000000.000200", "text": "<@U1> &amp; <#C1>"},
        {"user": "U1", "text": "no time"},
    ]
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("Team/users.json", json.dumps([{"id": "U1", "team_id": "T1", "name": "ana"}]))
        archive.writestr("Team/channels.json", json.dumps([{"id": "C1", "name": "général"}]))
        archive.writestr("Team/général/2023-11-14.json", json.dumps(day, indent=4))
    ((place, (notice, message, bad)),) = read(tmp_path / "export.zip")
    assert notice == Skipped()
    assert place == Place("slack", "T1", "C1", "général", "public")
    assert (message.id, message.text, message.thread) == ("1700000001.000100", "@ana & #général", "1700000000.000200")
    assert bad == BadRow("général/2023-11-14.json", 14, 'it has no "ts"')


def test_comments_on_files_are_imported_under_their_authors(tmp_path):
    file = {"id": "F1", "name": "plan.pdf", "initial_comment": {"comment": "First draft"}}
    day = [
        {"subtype": "file_share", "user": "U1", "ts": "1.0", "text": "uploaded", "upload": True, "file": file},
        {"subtype": "file_comment", "ts": "2.0", "file": file, "comment": {"user": "U2", "comment": "It is 40k"}},
    ]
    (tmp_path / "general").mkdir()
    (tmp_path / "users.json").write_text(json.dumps([{"id": "U1", "team_id": "T1"}]))
    (tmp_path / "channels.json").write_text(json.dumps([{"id": "C1", "name": "general"}]))
    (tmp_path / "general/1970-01-01.json").write_text(json.dumps(day))
    ((_, (shared, comment)),) = read(tmp_path)
    assert "First draft" in shared.text and [each.name for each in shared.files] == ["plan.pdf"]
    assert comment.author.id == "U2" and comment.text.startswith("It is 40k")


@pytest.mark.parametrize(("indent", "line"), [(2, 37), (None, 1)])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b"Idea 2", b'Idea "2'),
        lambda data: data[: data.index(b"Idea 2")],
    ],
)
def test_a_discord_thread_is_streamed_into_its_channel_up_to_broken_json(tmp_path, damage, indent, line):
    author = {"id": "5", "name": "ana", "nickname": "Ana"}
    export = {
        "guild": {"id": "1", "name": "Team"},
        "channel": {"id": "3", "type": "GuildPublicThread", "categoryId": "2", "category": "general", "name": "Ideas"},
        "messages": [
            {"id": f"1{n}", "timestamp": ROW["time"], "content": f"Idea {n}", "author": author} for n in range(4)
        ],
    }
    (tmp_path / "a.json").write_bytes(damage(json.dumps(export, indent=indent).encode()))
    ((place, (*kept, bad)),) = read(tmp_path / "a.json")
    assert (place.workspace, place.id, place.name) == ("1", "2", "general")
    assert [(row.text, row.thread) for row in kept] == [("Idea 0", "3"), ("Idea 1", "3")]
    assert bad.line == line and "rest of the file was skipped" in bad.reason


def test_gzip_is_known_by_its_content_and_damage_to_it_is_named(tmp_path):
    packed = gzip.compress("".join(json.dumps(ROW | {"id": n}) + "\n" for n in range(300)).encode())
    (tmp_path / "A.GZ").write_bytes(packed)
    assert len(read(tmp_path / "A.GZ")[0][1]) == 300
    for damaged in (packed[:-200], packed[:10] + b"\xff" * 50):
        (tmp_path / "a.gz").write_bytes(damaged)
        with pytest.raises(OperatorError, match="cut short or damaged"):
            read(tmp_path / "a.gz")


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "password"), (10, 9, "compressed in a way")])
def test_a_zip_file_that_cannot_be_opened_is_to_be_unpacked(tmp_path, offset, value, cause):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.json", "{}")
    content = bytearray((tmp_path / "a.zip").read_bytes())
    content[content.index(b"PK\1\2") + offset] = value
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(OperatorError, match=f"{cause}.*Unpack"):
        read(tmp_path / "a.zip")


def test_a_slack_channel_is_found_as_macos_spells_it_and_its_canvas_is_no_bad_row(tmp_path):
    folder = tmp_path / "ge\u0301ne\u0301ral"
    folder.mkdir()
    (tmp_path / "users.json").write_text(json.dumps([{"id": "U1", "team_id": "T1", "name": "ana"}]))
    (tmp_path / "channels.json").write_text(json.dumps([{"id": "C1", "name": "général"}]))
    (folder / "2023-11-14.json").write_text(json.dumps([{"user": "U1", "ts": "1700000001.000100", "text": "Hi"}]))
    (folder / "canvas_in_the_conversation.json").write_text(json.dumps([{"id": "F1", "user": "U1"}]))
    ((_, (message,)),) = read(tmp_path)
    assert message.text == "Hi"


def test_the_file_that_spoils_a_folder_is_named(tmp_path):
    (tmp_path / "a.json").write_text(
        '{"guild": {"id": 1, "name": "T"}, "channel": {"id": 2, "name": "g"}, "messages": []}'
    )
    (tmp_path / "b.json").write_text("")
    with pytest.raises(OperatorError, match=r"b\.json"):
        read(tmp_path)


def discord_export(texts, name="general"):
    author = {"id": "5", "name": "ana"}
    return {
        "guild": {"id": "1", "name": "Team"},
        "channel": {"id": "3", "type": "GuildTextChat", "name": name},
        "messages": [{"id": n, "timestamp": ROW["time"], "content": t, "author": author} for n, t in enumerate(texts)],
    }


@pytest.fixture(params=["slack", "discord"])
def rows_of(request, tmp_path):
    """Save three messages as an export, and read them back."""

    def save_and_read(middle, encoding, ensure_ascii=False):
        texts = ["First", middle, "Last"]
        slack = {
            "users.json": [{"id": "U1", "team_id": "T1", "name": "ana"}],
            "channels.json": [{"id": "C1", "name": "general"}],
            "general/2023-11-14.json": [
                {"user": "U1", "ts": f"170000000{n}.1", "text": t} for n, t in enumerate(texts)
            ],
        }
        for name, content in (slack if request.param == "slack" else {"a.json": discord_export(texts)}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(content, ensure_ascii=ensure_ascii, indent=2), encoding)
        return [row.reason if isinstance(row, BadRow) else row.text for row in read(tmp_path)[0][1]]

    return save_and_read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_may_have_a_byte_order_mark(rows_of, encoding):
    assert rows_of("Café", encoding) == ["First", "Café", "Last"]


def test_a_legacy_encoding_costs_only_the_messages_that_it_spoils(rows_of):
    assert rows_of("Café", "cp1252") == ["First", "it is not UTF-8; save the file as UTF-8", "Last"]


def test_half_an_emoji_does_not_stop_the_file(rows_of):
    assert rows_of("Cut \ud83d", "utf-8", ensure_ascii=True) == ["First", "Cut \ud83d", "Last"]


def test_a_channel_name_in_a_legacy_encoding_is_refused_with_the_cause(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(discord_export(["Hi"], "général"), ensure_ascii=False), "cp1252")
    with pytest.raises(OperatorError, match="Save it as UTF-8"):
        read(tmp_path / "a.json")


def test_json_lines_may_name_a_bot_and_the_message_replied_to(tmp_path):
    rows = [ROW | {"bot": True, "reply_to": 7}, ROW | {"id": 8, "reply_to": 7}, ROW | {"id": 9, "bot": "no"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ((_, (alert, reply, bad)),) = read(tmp_path / "a.jsonl")
    assert [(each.author.is_bot, each.reply_to) for each in (alert, reply)] == [(True, None), (False, "7")]
    assert bad.reason == 'its "bot" is not true or false'


async def test_our_own_export_keeps_bots_threads_and_replies(chat, tmp_path):
    alert = await chat.say("The disk is full.", "alertbot")
    await chat.say("On it.", reply_to=alert)
    await chat.say("Fixed.", thread=alert)
    content = (await chat.command("/memory export")).file.content
    assert content.count(b'"bot"') == content.count(b'"reply_to"') == 1
    (tmp_path / "a.jsonl").write_bytes(content)
    assert read(tmp_path / "a.jsonl") == [(None, [each.message for each in chat.room.said.values()])]


def test_a_slack_export_names_admins_and_the_channels_creator_as_moderators(tmp_path):
    details = [{"is_admin": True}, {}, {}, {"is_admin": True, "team_id": "T2"}]
    users = [{"id": f"U{n}", "team_id": "T1"} | more for n, more in enumerate(details)]
    (tmp_path / "general").mkdir()
    (tmp_path / "users.json").write_text(json.dumps(users))
    (tmp_path / "channels.json").write_text(json.dumps([{"id": "C1", "name": "general", "creator": "U1"}]))
    day = [{"user": f"U{n}", "ts": f"170000000{n}.1", "text": "Hi"} for n in range(4)]
    (tmp_path / "general/2023-11-14.json").write_text(json.dumps(day))
    assert [row.author.is_moderator for row in read(tmp_path)[0][1]] == [True, True, False, False]


def test_a_discord_forum_post_is_one_thread_with_its_title_replies_and_bots(tmp_path):
    export = discord_export(["Please.", "Logged.", "Thanks."])
    export["channel"] = {"id": "0", "type": "GuildPublicThread", "categoryId": "9", "name": "Dark mode"}
    export["messages"][1]["author"] = {"id": "6", "name": "tracker", "isBot": True}
    export["messages"][2] |= {"type": "Reply", "reference": {"messageId": "1"}}
    (tmp_path / "a.json").write_text(json.dumps(export))
    assert [(row.text, row.thread, row.reply_to, row.author.is_bot) for row in read(tmp_path)[0][1]] == [
        ("[post: Dark mode]\nPlease.", None, None, False),
        ("Logged.", "0", None, True),
        ("Thanks.", "0", "1", False),
    ]


def test_a_grid_export_gives_the_channels_of_each_workspace(tmp_path):
    day = json.dumps([{"user": "U0", "ts": "1700000001.000100", "text": "Hi"}])
    with zipfile.ZipFile(tmp_path / "grid.zip", "w") as archive:
        archive.writestr("org_users.json", json.dumps([{"id": "U0", "team_id": "T0", "name": "ana"}]))
        for n, folder in enumerate(["", "teams/east/", "teams/west/"]):
            archive.writestr(f"{folder}users.json", json.dumps([{"id": f"U{n}", "team_id": f"T{n}"}]))
            archive.writestr(f"{folder}channels.json", json.dumps([{"id": f"C{n}", "name": "general"}]))
            archive.writestr(f"{folder}general/2023-11-14.json", day)
    found = [(place.workspace, place.id, len(rows)) for place, rows in read(tmp_path / "grid.zip")]
    assert found == [("T0", "C0", 1), ("T1", "C1", 1), ("T2", "C2", 1)]
