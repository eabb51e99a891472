import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_store.chat.edits import Edit
from memory_store.erasure.repetition import words_in


@pytest.mark.parametrize(
    ("old", "new", "characters", "words"),
    [
        ("teh coffee machine", "the coffee machine", 1, {"teh"}),
        ("I can come", "I cant come", 0, {"can"}),
        ("the code is 4411", "the code is 4412", 1, {"4411"}),
        ("ship it", "Ship it on Friday!", 1, set()),
        ("we will not ship", "we will ship", 3, {"not"}),
        ("we will never ship", "we will ship", 5, {"never"}),
    ],
)
def test_an_edit_is_measured_in_characters(old, new, characters, words):
    edit = Edit.between(old, new)
    assert (edit.characters, edit.words, edit.is_small) == (characters, words, characters <= 3)


def test_letters_that_are_scattered_over_the_new_text_are_not_kept():
    assert not Edit.between("pin secret", "pin see my card or let it be").is_small


def test_a_script_without_spaces_is_compared_by_its_characters():
    edit = Edit.between("会议在三点", "会议在四点")
    assert edit.is_small and edit.words & words_in("是三点") and not edit.words & words_in("会议很长")


@given(st.text("ab1 .`'", max_size=30), st.text(max_size=30))
def test_only_words_of_the_old_text_are_taken_out(old, new):
    assert Edit.between(old, old) == Edit(0, set())
    assert Edit.between(old, new).words <= words_in(old)
