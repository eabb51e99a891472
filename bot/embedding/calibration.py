"""Mapping a model's cosines onto one scale, on which every threshold is stated. It is that of all-MiniLM-L6-v2.

Equal texts have a cosine of 1 in any model, but unrelated ones have about 0 in that one, 0.5 in the default and over
0.7 in e5.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bot.embedding.similarity import cosines_among

Float = TypeVar("Float", np.float32, np.float64)

UNRELATED = (
    "When does the next train leave for Lisbon?",
    "Our deploy failed because a certificate expired.",
    "Bake the bread until its crust turns brown.",
    "Who won yesterday's football match?",
    "Invoices are payable within thirty days.",
    "My daughter started violin lessons.",
    "How do glaciers shape valleys?",
    "Please water those office plants on Friday.",
)
_SCALE_BASELINE = 0.07  # what `baseline_of` gives on that scale
_HIGHEST_BASELINE = 0.95  # above it, the mapping would magnify only noise


@dataclass(frozen=True)
class Calibration:
    baseline: float = _SCALE_BASELINE  # the model's cosine for unrelated texts

    @property
    def stretch(self) -> float:
        """The factor by which differences between cosines grow."""
        return max((1 - _SCALE_BASELINE) / (1 - min(self.baseline, _HIGHEST_BASELINE)), 1)

    def apply(self, cosines: NDArray[Float]) -> NDArray[Float]:
        """Map cosines linearly, so that the baseline becomes the scale's and 1 stays 1."""
        return cosines if self.stretch == 1 else np.asarray(1 - (1 - cosines) * self.stretch, cosines.dtype)


UNCHANGED = Calibration()


def baseline_of(vectors: NDArray[np.int8]) -> float:
    """Return the median cosine of unrelated texts, given the vectors of `UNRELATED` as queries and then as passages."""
    count = len(UNRELATED)
    return float(np.median(cosines_among(vectors)[:count, count:][~np.eye(count, dtype=bool)]))
