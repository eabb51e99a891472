"""Token prices, as set by the operator."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from memory_store.answers.usage import Use


@dataclass(frozen=True)
class Prices:
    per_million: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # by model: read, and written

    @classmethod
    def parse(cls, text: str) -> "Prices":
        found = {}
        for entry in filter(str.strip, text.split(",")):
            name, _, pair = entry.rpartition("=")
            try:
                read, written = (float(price.strip(" $€£")) for price in pair.split("/"))
            except ValueError:
                read = written = math.nan
            if not (name.strip() and 0 <= read < math.inf and 0 <= written < math.inf):
                raise ValueError("write MODEL=INPUT/OUTPUT for a million tokens, as in small=0.25/2, large=2.5/10")
            found[name.strip()] = read, written
        return cls(found)

    def cost(self, uses: Iterable[Use]) -> float | None:
        """Return the total cost, or None if a model has no price."""
        total = 0.0
        for use in uses:
            if use.model not in self.per_million:
                return None
            read, written = self.per_million[use.model]
            total += (use.read * read + use.written * written) / 1e6
        return total
