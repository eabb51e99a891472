"""The operator's lists of workspaces, channels, roles and people."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["workspace", "channel", "role", "person"]


@dataclass(frozen=True)
class AccessList:
    entries: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def parse(cls, text: str) -> "AccessList":
        """Parse entries such as `channel:C0123`, separated by commas or spaces."""
        entries = [entry.partition(":") for entry in text.replace(": ", ":").replace(",", " ").split()]
        if any(kind.lower() not in get_args(Kind) or not id_.replace("-", "").isalnum() for kind, _, id_ in entries):
            raise ValueError(f"each entry must be one of {', '.join(f'{k}:ID' for k in get_args(Kind))}, not a name")
        return cls(frozenset((kind.lower(), id_.casefold()) for kind, _, id_ in entries))

    def has(self, *kinds: Kind) -> bool:
        return any(kind in kinds for kind, _ in self.entries)

    def names(self, **ids: Iterable[str]) -> bool:
        """Whether any of these is listed, as in `names(channel=["C0123"])`."""
        return any((kind, id_.casefold()) in self.entries for kind in ids for id_ in ids[kind])
