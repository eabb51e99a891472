import pytest

from bot.documents import reading


@pytest.fixture
def read(tmp_path):
    def passages_of(name, content):
        if hasattr(content, "save"):
            content.save(tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return reading.read(tmp_path / name, name).passages

    return passages_of
