"""What a row of the benchmark reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np


@dataclass(frozen=True)
class Figure:
    measure: str
    result: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = f" [{'met' if self.met else 'MISSED'}: {self.target}]" if self.target else ""
        return f"{self.measure}: {self.result}{verdict}"


def share(measure: str, ours: float, earlier: float, most: Fraction) -> Figure:
    """Compare a cost of ours with the earlier version's."""
    return Figure(
        f"{measure} ÷ the earlier version's", f"{ours / earlier:.2f}", f"at most {most}", ours <= most * earlier
    )


@dataclass(frozen=True)
class Times:
    """In milliseconds."""

    median: float
    p95: float
    worst: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Times":
        return cls(*(1000 * np.percentile(seconds, [50, 95, 100])).tolist())

    def __str__(self) -> str:
        return f"median {self.median:,.1f} ms, p95 {self.p95:,.1f} ms, worst {self.worst:,.1f} ms"
