"""Which passages count as on the question's topic."""

from collections import defaultdict

import numpy as np
import pytest

from bot.documents import ranking

QUERY = ranking.Query("red bus fare zone")


def marked(words, cosine, others):
    """Return the rows on the topic, where the first has so many of the question's words and the rest have none."""
    postings = defaultdict(lambda: np.array([], np.intp), {word: np.array([0]) for word in QUERY.words[:words]})
    return np.flatnonzero(ranking.on_topic(QUERY, postings, np.array([cosine, *others], np.float32))).tolist()


@pytest.mark.parametrize("unrelated", [0, 0.4, 0.7])
@pytest.mark.parametrize(
    ("words", "nearness", "rows"), [(2, 0.5, [0]), (2, 0.05, []), (0, 0.45, []), (0, 0.8, [0]), (4, 0.1, [0])]
)
def test_words_and_meaning_count_together_whatever_the_models_range(unrelated, words, nearness, rows):
    others = np.linspace(0, 0.1, 1000)
    assert marked(words, unrelated + (1 - unrelated) * nearness, unrelated + (1 - unrelated) * others) == rows


def test_a_large_library_needs_a_better_match():
    assert marked(2, 0.15, [0] * 4) == [0] and marked(2, 0.15, [0] * 1000) == []


@pytest.mark.parametrize("others", [[np.nan], [0.1]])
def test_a_passage_without_a_vector_is_judged_by_its_words(others):
    assert marked(2, np.nan, others) == [0] and marked(1, np.nan, others) == []
