import pytest


@pytest.fixture
def configure(chat, tmp_path):
    """Restarts the bot with a tools file, and with modules beside it."""

    async def restart(toml, **modules):
        for name, source in modules.items():
            (path := tmp_path / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source)
        (tmp_path / "tools.toml").write_text(toml)
        await chat.start(tools_file=tmp_path / "tools.toml", questions_per_minute=100)

    return restart
