import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_store.chat.edits import taken_out

NAMES = {"ana", "jon"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("teh coffee machine", "the coffee machine"),
        ("Teh end. Recieve it tomorow", "The end. Receive it tomorrow"),
        ("we definately need it", "we definitely need it"),
        ("tge cofee is in the the kitchen", "the coffee is in the kitchen."),
        ("i dont know alot", "I don't know a lot!"),
        ("it is nto ready", "it is not ready"),
        ("a cafe in room 4", "a café in room 4, by the lifts"),
        ("ship it", "ship it on Friday at 9"),
    ],
)
def test_a_correction_or_an_addition_takes_nothing_out(old, new):
    assert taken_out(old, new, NAMES) is None


@pytest.mark.parametrize(
    ("old", "new", "gone"),
    [
        ("the code is 4411", "the code is 4412", "4411"),
        ("it costs 1.10", "it costs 11.0", "1.10"),
        ("the dose is .5 mg", "the dose is 5 mg", ".5"),
        ("dial 7 7 2", "dial 7 2", "7"),
        ("we owe 5 to them", "we owe 5 million to them", "5"),
        ("we have none left", "we have one left", "none"),
        ("either works", "neither works", "either"),
        ("it is -5", "it is 5", "-5"),
        ("ask Martin about it", "ask Marvin about it", "Martin"),
        ("Daniel has it", "Daniela has it", "Daniel"),
        ("ask ana", "ask anna", "ana"),
        ("the key is aBcdef", "the key is abCdef", "aBcdef"),
        ("run `deplyo` now", "run `deploy` now", "deplyo"),
        ("the token is xkqzvbnm", "the token is xkqzvbmn", "xkqzvbnm"),
        ("the password is sunflowr", "the password is sunflower", "sunflowr"),
        ("we need sixty", "we need sixth", "sixty"),
        ("take the cat", "take the car", "cat"),
        ("it is now ready", "it is not ready", "now"),
        ("we can go", "we can't go", "can"),
        ("we will ship", "we will not ship", ""),
        ("teh door code is secret, lunch at noon", "the door, lunch at noon", "code is secret"),
        ("会议在三点", "会议在四点", "会议在三点"),
    ],
)
def test_a_changed_number_name_code_or_meaning_is_no_spelling_fix(old, new, gone):
    assert taken_out(old, new, NAMES) == gone


@given(st.lists(st.text("ab1 .`'", max_size=6), max_size=8), st.text(max_size=30))
def test_only_words_of_the_old_text_are_taken_out(words, new):
    old = " ".join(words)
    assert taken_out(old, old, NAMES) is None
    assert all(word in old for word in (taken_out(old, new, NAMES) or "").split())
