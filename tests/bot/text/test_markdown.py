from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.text.markdown import plain, split

WORDS = st.text("ab ", max_size=300).map(lambda text: f"x{text}")
CODE = st.lists(WORDS, max_size=20).map(lambda lines: "\n".join(["```python", *lines, "```"]))


@given(st.lists(WORDS | CODE | st.just(""), max_size=20), st.integers(200, 900))
def test_parts_fit_are_balanced_and_lose_nothing(blocks, limit):
    def content(text):
        return "".join(text.replace("```python", "").replace("```", "").split())

    parts = split("\n".join(blocks), limit)
    assert all(len(part) <= limit and part.count("```") % 2 == 0 for part in parts)
    assert content("".join(parts)) == content("".join(blocks))


def test_a_cut_code_block_keeps_its_language():
    parts = split("```sql\n" + "select 1;\n" * 40 + "```", 200)
    assert len(parts) > 1 and all(part.startswith("```sql\n") and part.endswith("\n```") for part in parts)


def test_a_cut_table_gets_its_head_again():
    parts = split("| a | b |\n|---|---|\n" + "| 1 | 2 |\n" * 40, 200)
    assert all(part.startswith("| a | b |\n|---|---|\n") for part in parts)
    assert sum(part.count("| 1 | 2 |") for part in parts) == 40


def test_a_cut_falls_between_paragraphs_where_it_can():
    assert split("a\n" * 150 + "\n" + "b\n" * 100, 400)[1].startswith("b")


@given(st.text("ab *_`[]()<>!#\\|~-\n", max_size=40))
def test_peoples_text_is_never_markup(text):
    (line,) = MarkdownIt().enable("strikethrough").parseInline(plain(text))
    assert {token.type for token in line.children} <= {"text"}
    assert "".join(token.content for token in line.children) == " ".join(text.split())


def test_names_and_addresses_stay_readable():
    assert plain("billing_db at https://example.com/a_b_?x=1") == "billing_db at https://example.com/a_b_?x=1"
