"""Errors, sorted by who can act on them."""


class ToolError(Exception):
    """For the model, which reads it as a tool's result and may try again."""


class ChatError(Exception):
    """For the person in chat: a plain sentence or two."""


class OperatorError(Exception):
    """For whoever runs the bot: the cause, the setting concerned, and the remedy."""
