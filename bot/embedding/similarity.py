"""Array work that the searches of messages and of passages have in common."""

import math
from collections.abc import Sequence

import numkong
import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.int8]

LEAST_SPREAD = 0.05


def quantised(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Scale each vector to fill signed bytes, since only its direction counts."""
    scale = np.abs(vectors).max(axis=-1, keepdims=True) + 1e-12
    return np.asarray(np.rint(vectors * (127 / scale)), np.int8)


def inverse_lengths(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    """Return the factor that gives each vector a length of 1, or NaN for one that is all zeros."""
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)
    return np.asarray(1 / np.sqrt(np.where(squares > 0, squares, np.nan)), np.float32)


def cosines(
    question: NDArray[np.int8] | None, vectors: NDArray[np.int8], scales: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return each vector's cosine to the question, or NaN where either is missing. `scales` are `inverse_lengths`."""
    if question is None or not len(vectors) or len(question) != vectors.shape[1]:
        return np.full(len(vectors), np.nan, np.float32)
    similarity = np.asarray(numkong.cdist(question[None], vectors, metric="dot", out_dtype="float32")).reshape(-1)
    similarity *= scales
    similarity /= math.hypot(*question.tolist()) or math.nan
    return similarity


def blend(weighted: Sequence[tuple[Vector, float]]) -> Vector:
    """Return the weighted mean direction of some vectors. One of another size than the first is left out."""
    vectors, weights = zip(*(pair for pair in weighted if len(pair[0]) == len(weighted[0][0])), strict=True)
    matrix = np.stack(vectors)
    return quantised(np.nansum(matrix * (inverse_lengths(matrix) * weights)[:, None], axis=0))


def cosines_among(vectors: NDArray[np.int8]) -> NDArray[np.float64]:
    """Return the cosine of each pair."""
    return 1 - np.asarray(numkong.angulars_packed(vectors, numkong.dots_pack(vectors, dtype="int8")), np.float64)


def standardised(similarity: NDArray[np.float32]) -> NDArray[np.float32]:
    """Convert similarities to z-scores. A NaN counts as average."""
    unknown = np.isnan(similarity)
    if not (known := len(similarity) - np.count_nonzero(unknown)):
        return np.zeros_like(similarity)
    scores = np.where(unknown, np.float32(0), similarity)
    scores -= scores.sum() / known
    scores[unknown] = 0
    scores /= max(math.sqrt(np.square(scores).sum() / known), LEAST_SPREAD)
    return scores


def rows_of(rising: NDArray[np.int64], ids: Sequence[int]) -> NDArray[np.intp]:
    """Return the positions of ids in a sorted array, leaving out those that it lacks."""
    wanted = np.asarray(ids if len(rising) else [], np.int64)
    rows = rising.searchsorted(wanted)
    found: NDArray[np.intp] = rows[rising.take(rows, mode="clip") == wanted]
    return found


def rows_among(values: NDArray[np.int64], wanted: Sequence[int] | NDArray[np.int64]) -> NDArray[np.intp]:
    """Return the positions of the values that are among a few wanted ones.

    Most are ruled out by their lowest bits, which takes a fraction of the time of `np.isin`.
    """
    if len(wanted) <= 1:
        return np.flatnonzero(values == wanted[0]) if len(wanted) else np.zeros(0, np.intp)
    possible = np.zeros(2**16, np.bool_)
    rising = np.sort(np.asarray(wanted, np.int64))
    possible[rising & 0xFFFF] = True
    rows = np.flatnonzero(possible.take(values & 0xFFFF))
    found = values[rows]
    return rows.compress(rising.take(rising.searchsorted(found), mode="clip") == found)
