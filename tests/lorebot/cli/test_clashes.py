"""A second file with a name or an id that is in use takes nothing away, and is not dropped in silence."""

import json
from pathlib import Path


def test_another_folders_file_of_the_same_name_replaces_a_document_only_if_it_is_named(lorebot):
    for folder, text in ("hr", "Leave is 28 days."), ("it", "The VPN is called Heron."):
        Path(folder).mkdir()
        Path(folder, "README.md").write_text(text)
    lorebot("docs", "add", "hr", "--channel", "eng")
    assert "has the same name" in lorebot("docs", "add", "it", "--channel", "eng", fails=True).stderr
    assert "28 days" in lorebot("docs", "search", "leave", "--channel", "eng").stdout
    lorebot("docs", "add", "it/README.md", "--channel", "eng")
    assert "Heron" in lorebot("docs", "search", "VPN", "--channel", "eng").stdout


def test_another_message_with_a_known_id_is_reported(lorebot):
    for name, day, text in ("one", 1, "Teo owns billing."), ("two", 2, "The launch is in March."):
        row = {"id": "1", "author": "Noor", "time": f"2026-03-0{day}T09:30:00Z", "text": text}
        Path(f"{name}.jsonl").write_text(json.dumps(row))
    lorebot("import", "one.jsonl", "--channel", "eng")
    done = lorebot("import", "two.jsonl", "--channel", "eng", "--json", fails=True)
    assert "has the id 1" in done.stderr and json.loads(done.stdout)["bad"] == 1
    assert json.loads(lorebot("import", "one.jsonl", "--channel", "eng", "--json").stdout)["known"] == 1
