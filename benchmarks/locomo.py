"""LoCoMo for measuring recall: the questions whose evidence is known."""

import json
from pathlib import Path

from lorebot.evaluation.locomo import Chat, Turn, chats_in

__all__ = ["Chat", "Turn", "read_chats"]


def read_chats(path: Path) -> list[Chat]:
    chats = chats_in(json.loads(path.read_bytes()))
    return [Chat(chat.turns, [question for question in chat.questions if question.evidence]) for chat in chats]
