import pytest

from tests.doubles.model import Reply


@pytest.fixture
def use(chat, model):
    """Has the model call a tool, and gives what it was told. What was posted is then `use.answer`."""

    async def call(tool, arguments, question="Well?", **details):
        model.script(Reply(tools=[(tool, arguments)]), "Done.")
        call.answer = await chat.ask(question, **details)
        return model.answers[-1].results[0]

    return call
