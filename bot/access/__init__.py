"""Who may use the bot, and what may be read for them."""

from bot.access.reading import (
    NARROWED,
    Audience,
    changes_on,
    guest_changes,
    own_among,
    read_access,
    showable,
    with_home_scope,
)
from bot.access.serving import (
    NOT_A_MEMBER,
    NOT_HERE,
    NOT_YOU,
    moderates,
    refusal,
    served_roles,
    serves,
    serves_place,
    untranslated_refusal,
)

__all__ = [
    "NARROWED",
    "NOT_A_MEMBER",
    "NOT_HERE",
    "NOT_YOU",
    "Audience",
    "changes_on",
    "guest_changes",
    "moderates",
    "own_among",
    "read_access",
    "refusal",
    "served_roles",
    "serves",
    "serves_place",
    "showable",
    "untranslated_refusal",
    "with_home_scope",
]
