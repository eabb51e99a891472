import gzip
import io
import json
import random
import tracemalloc
import zipfile
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.exports import json_array, limits
from adapters.exports.detect import open_export
from bot.errors import OperatorError

ROW = {"id": 7, "author": "Zoë", "time": "2025-03-01T10:00:00Z", "text": "Kept"}
SLACK_ROW = json.dumps({"user": "U1", "ts": "1700000000.000100", "text": "Kept"})
DEEP = "[" * 100_000
METHOD, CHECKSUM, PACKED_SIZE, SIZE = 10, 16, 20, 24  # offsets in an entry of a ZIP file's directory
COMPRESSIONS = pytest.mark.parametrize(
    "compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA], ids=["deflate", "bzip2", "lzma"]
)
ITEMS = st.lists(
    st.dictionaries(st.text('a"]', max_size=2), st.integers() | st.text('\\",]}\né', max_size=5), max_size=2)
)


def read(path):
    with open_export(path) as (history,):
        return list(history.rows())


def slack_export(path, day, users='[{"id": "U1", "team_id": "T1"}]', compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("users.json", users)
        archive.writestr("channels.json", '[{"id": "C1", "name": "general"}]')
        archive.writestr("general/2023-11-14.json", day)
    return path


@given(ITEMS, st.sampled_from([None, 1]), st.integers(1, 30))
def test_an_array_is_read_alike_wherever_its_chunks_end(items, indent, chunk):
    text = json.dumps({"count": 12345, "messages": items}, indent=indent)
    with patch.object(json_array, "_CHUNK", chunk):
        assert json_array.ArrayReader(io.StringIO(text), "messages").header() == {"count": 12345}
        found = list(json_array.ArrayReader(io.StringIO(text), "messages").items())
    assert [item for _, item in found] == items
    assert all(text.split("\n")[line - 1].lstrip().startswith("{") for line, _ in found)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (json.dumps(ROW | {"id": 8, "text": "a" * 2 * limits.LONGEST_ROW}), "over 4,000,000 characters"),
        (json.dumps(ROW | {"id": 8, "author": "a" * 2001}), "over 2,000 characters"),
        (DEEP, "too deep"),
    ],
    ids=["line", "name", "depth"],
)
def test_a_line_beyond_a_limit_spoils_only_itself(tmp_path, line, reason):
    (tmp_path / "a").write_text(f"{json.dumps(ROW)}\n{line}\n{json.dumps(ROW | {'id': 9})}")
    before, bad, after = read(tmp_path / "a")
    assert (before.id, bad.line, after.id) == ("7", 2, "9") and reason in bad.reason


def test_gzip_stops_where_it_has_expanded_too_far(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(json.dumps(ROW).encode() + b"\n") + gzip.compress(b"a" * 2**20) * 500)
    kept, _, stop = read(tmp_path / "a.gz")
    assert kept.text == "Kept" and "200 times its size" in stop.reason and "unpack it" in stop.reason


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ('"' + "a" * 2 * limits.LONGEST_ROW, "over 4,000,000 characters"),
        (DEEP, "nested too deeply"),
        ('{"user": "U1", "ts": "1", "blocks": [' + '{"text":' * 700 + "1" + "}" * 700 + "]}", "nested too deeply"),
    ],
    ids=["item", "depth", "blocks"],
)
def test_an_item_beyond_a_limit_keeps_what_came_before(tmp_path, item, reason):
    kept, bad = read(slack_export(tmp_path / "a.zip", f"[{SLACK_ROW},\n{item}]"))
    assert (kept.text, bad.line) == ("Kept", 2) and reason in bad.reason


def restate(path, offset, value):
    """Change a field of the day's entry in the ZIP file's directory."""
    content = bytearray(path.read_bytes())
    start = content.rindex(b"PK\1\2") + offset
    content[start : start + len(value)] = value
    path.write_bytes(content)
    return path


@COMPRESSIONS
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_zip_file_is_read_however_it_is_compressed(tmp_path, compression, encoding):
    texts = [random.Random(n).randbytes(500).hex() for n in range(200)]  # they pack to more than one chunk
    day = json.dumps([{"user": "U1", "ts": f"{1700000000 + n}.0", "text": text} for n, text in enumerate(texts)])
    rows = read(slack_export(tmp_path / "a.zip", day.encode(encoding), compression=compression))
    assert [row.text for row in rows] == texts


@COMPRESSIONS
def test_a_zip_file_that_could_expand_hugely_is_refused_unread(tmp_path, compression):
    path = restate(slack_export(tmp_path / "a.zip", "[]", compression=compression), SIZE, b"\0\0\0\x10")
    with pytest.raises(OperatorError, match=r"200 times its size.*unpack it"):
        read(path)


@COMPRESSIONS
def test_a_member_that_understates_its_size_is_not_unpacked_further(tmp_path, compression):
    path = restate(slack_export(tmp_path / "a.zip", " " * 8_000_000, compression=compression), SIZE, b"\x10\0\0\0")
    tracemalloc.start()
    try:
        (bad,) = read(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "damaged" in bad.reason and peak < 4_000_000


@pytest.mark.parametrize("compression", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA], ids=["bzip2", "lzma"])
@pytest.mark.parametrize("field", [CHECKSUM, PACKED_SIZE], ids=["checksum", "cut"])
@pytest.mark.parametrize("value", [3, 20])
def test_a_damaged_member_is_a_bad_row(tmp_path, compression, field, value):
    path = slack_export(tmp_path / "a.zip", f"[{SLACK_ROW}]", compression=compression)
    (bad,) = read(restate(path, field, value.to_bytes(4, "little")))
    assert "damaged" in bad.reason


def test_an_unknown_compression_is_named(tmp_path):
    with pytest.raises(OperatorError, match="compressed in a way that I cannot read"):
        read(restate(slack_export(tmp_path / "a.zip", "[]"), METHOD, b"\x62\0"))


def test_a_list_of_people_that_is_nested_too_deeply_is_named(tmp_path):
    with pytest.raises(OperatorError, match=r"users\.json cannot be read"):
        read(slack_export(tmp_path / "a.zip", "[]", users=DEEP))
