import json

from tests.doubles.model import Reply


def test_a_folder_is_added_around_its_bad_files_searched_and_removed(lorebot, tmp_path, model):
    (tmp_path / "wiki/hr").mkdir(parents=True)
    files = {
        "hr/leave.md": "# Leave\n\nFive days carry over.",
        "broken.pdf": "%PDF",
        "empty.txt": "",
        ".env": "A=b",
        "a.exe": "MZ",
    }
    for name, content in files.items():
        (tmp_path / "wiki" / name).write_text(content)
    (tmp_path / "wiki/linked").symlink_to(tmp_path / "wiki/hr")
    added = lorebot("docs", "add", "wiki", "missing.md", "--channel", "eng", "--json", fails=True)
    assert json.loads(added.stdout) == {"added": 1, "updated": 0, "unchanged": 0, "skipped": 1, "failed": 3}
    assert "broken.pdf was not added. It is damaged" in added.stderr and "no such file" in added.stderr
    assert "linked is a link to a folder" in added.stderr
    listed = json.loads(lorebot("docs", "list", "--channel", "eng", "--json").stdout)
    assert [row["document"] for row in listed] == ["hr/leave.md"]
    found = json.loads(lorebot("docs", "search", "-", "--channel", "eng", "--json", stdin="leave\n").stdout)
    assert found["results"] == [
        {"document": "hr/leave.md", "page": None, "text": "Leave\nFive days carry over.", "link": None}
    ]

    model.script(Reply('Five [d1 "five days"].'))
    arguments = ("ask", "How much leave?", "--channel", "eng", "--mode", "graph-local", "--json")
    answer = json.loads(lorebot(*arguments, env=model.env()).stdout)
    assert (answer["route"], answer["sources"]) == (
        "graph-local",
        [{"document": "hr/leave.md", "page": None, "text": "Five days", "link": None}],
    )
    assert "There is one for channel eng" in lorebot("docs", "remove", "hr/", "--all-channels", fails=True).stderr
    assert lorebot("docs", "remove", "hr/", "--channel", "eng").stdout == "Removed 1 document.\n"


def test_a_watched_folder_is_synced_until_it_is_removed(lorebot, tmp_path):
    (tmp_path / "wiki").mkdir()
    (tmp_path / "wiki/a.md").write_text("Five days carry over.")
    lorebot("docs", "add", "wiki", "--watch", "--all-channels")
    (tmp_path / "wiki/a.md").rename(tmp_path / "wiki/b.md")
    assert lorebot("docs", "sync").stdout == "Added 1 document; 1 removed.\n"
    assert lorebot("docs", "remove", "wiki", "--all-channels").stdout == "Removed 1 document.\n"
    assert "Nothing is synced" in lorebot("docs", "sync").stderr
