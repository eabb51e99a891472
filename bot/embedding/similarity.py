"""Array work that the searches of messages and of passages have in common."""

from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

_LEAST_SPREAD = 0.05


def cosines(
    question: NDArray[np.int8] | None, vectors: NDArray[np.int8], embedded: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """Return each vector's cosine similarity to the question, or NaN where either has no vector."""
    similarity = np.full(len(vectors), np.nan, np.float32)
    if question is not None and len(vectors) and len(question) == vectors.shape[1]:
        distance = np.asarray(numkong.cdist(question[None], vectors, metric="angular"))
        np.subtract(1, distance.reshape(-1), out=similarity, where=embedded)
    return similarity


def cosines_among(vectors: NDArray[np.int8]) -> NDArray[np.float64]:
    """Return the cosine of each pair."""
    return 1 - np.asarray(numkong.cdist(vectors, vectors, metric="angular"), np.float64)


def standardised(similarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert similarities to z-scores. A NaN counts as average."""
    unknown = np.isnan(similarity)
    known = similarity[~unknown]
    if not len(known):
        return np.zeros_like(similarity)
    spread = max(float(known.std()), _LEAST_SPREAD)
    scores = np.asarray((similarity - known.mean()) / spread, np.float32)
    scores[unknown] = 0
    return scores


def rows_of(rising: NDArray[np.int64], ids: Sequence[int]) -> NDArray[np.intp]:
    """Return the positions of ids in a sorted array, leaving out those that it lacks."""
    wanted = np.asarray(ids, np.int64)
    rows = rising.searchsorted(wanted)
    found: NDArray[np.intp] = rows[rising.take(rows, mode="clip") == wanted]
    return found
