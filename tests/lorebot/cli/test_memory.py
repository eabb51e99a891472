import json

import pytest

from tests.doubles.chat import marker, on_disk


@pytest.fixture
def history(tmp_path):
    rows = [
        {"id": f"m{n}", "author": "Bo" if n % 2 else "Ana", "time": 1_740_000_000 + n, "text": marker()}
        for n in range(70)
    ]
    (tmp_path / "eng.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return rows


def counts(done):
    return [json.loads(done.stdout)[key] for key in ("added", "known", "refused", "bad")]


def test_an_import_is_searchable_repeatable_and_keeps_the_rest_past_a_bad_row(lorebot, history, tmp_path):
    with (tmp_path / "eng.jsonl").open("a") as file:
        file.write("oops\n")
    first = lorebot("import", "eng.jsonl", "--json", fails=True)
    assert counts(first) == [70, 0, 0, 1] and "eng.jsonl, line 71: it is not JSON" in first.stderr
    assert counts(lorebot("import", "eng.jsonl", "--json", fails=True)) == [0, 70, 0, 1]
    found = lorebot("search", "-", "--channel", "eng", "--limit", 1, "--json", stdin=f"{history[3]['text']}\n\n").stdout
    hit = {"id": "m3", "author": "Bo", "time": "2025-02-19T21:20:03Z", "text": history[3]["text"], "link": None}
    assert [json.loads(line)["results"] for line in found.splitlines()] == [[hit], []]


def test_imported_history_is_summarised_only_on_request(lorebot, history, model):
    lorebot("import", "eng.jsonl", env=model.env())
    refusal = lorebot("summarise", "--channel", "eng", env=model.env(), fails=True).stderr
    assert "70 messages takes about 2 model calls" in refusal and model.background == []
    lorebot("summarise", "--channel", "eng", "--yes", env=model.env())
    assert len(model.background) == 2


def test_a_forgotten_person_does_not_return_by_import(lorebot, history, tmp_path):
    lorebot("import", "eng.jsonl")
    assert "35 messages by bo" in lorebot("forget", "--person", "bo", fails=True).stderr
    assert lorebot("forget", "--person", "bo", "--yes").stdout == "Erased 35 messages.\n"
    assert counts(lorebot("import", "eng.jsonl", "--json")) == [0, 35, 35, 0]
    assert not on_disk(tmp_path, history[1]["text"])
    assert json.loads(lorebot("forget", "--workspace", "local", "--yes", "--json").stdout)["messages"] == 35


def test_an_export_can_be_imported(lorebot, history, model):
    lorebot("import", "eng.jsonl")
    lorebot("summarise", "--channel", "eng", "--yes", env=model.env())
    assert "Saved as eng-2.jsonl" in lorebot("ask", "/memory export", "--channel", "eng").stdout
    assert counts(lorebot("import", "eng-2.jsonl", "--channel", "copy", "--json")) == [70, 0, 0, 0]
