"""How close in meaning each message of an index is to a question."""

import math

import numpy as np
from numpy.typing import NDArray

from bot.embedding.calibration import Calibration
from bot.embedding.similarity import LEAST_SPREAD, Vector
from bot.memory.message_index import MessageIndex, Rows


class Meaning:
    """Cosines are calibrated and standardised only as they are asked for, since a pass over all rows takes time."""

    def __init__(self, index: MessageIndex, question: Vector | None, calibration: Calibration, skipped: Rows) -> None:
        self.skipped = skipped
        self._calibration = calibration
        raw = index.similarity(question)
        raw[skipped] = np.nan
        self._unknown = np.isnan(raw)
        unknown = np.flatnonzero(self._unknown)
        self.known = len(raw) - len(unknown)  # rows that have a vector
        raw[unknown] = 0
        self._centre = raw.sum() / np.float32(self.known or 1)
        raw -= self._centre
        raw[unknown] = 0
        self._offsets = raw  # from the centre
        deviation = calibration.stretch * math.sqrt(np.einsum("i,i", raw, raw) / (self.known or 1))
        self._scale = calibration.stretch / max(deviation, LEAST_SPREAD)
        self.varies = deviation > 0
        self.mean = float(calibration.apply(np.array(self._centre)))

    def cosines(self, rows: Rows) -> NDArray[np.float32]:
        """Return calibrated cosines, or NaN for a row that is skipped or has no vector."""
        return np.where(self._unknown[rows], np.nan, self._calibration.apply(self._offsets[rows] + self._centre))

    def scores(self, rows: Rows) -> NDArray[np.float32]:
        """Return z-scores. A row without a cosine counts as average."""
        return self._offsets[rows] * np.float32(self._scale)

    def scaled(self, weight: float) -> NDArray[np.float32]:
        """Return the z-scores of all rows, times a weight."""
        return self._offsets * np.float32(weight * self._scale)

    def reaches(self, cosine: float) -> bool:
        return bool(self.known) and self.mean + self._calibration.stretch * float(self._offsets.max()) >= cosine
