import pytest

from memory_store.search.analyser import contains, terms


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("We are deploying on Friday", "deployed fridays"),
        ("Le déploiement de l’été", "DEPLOIEMENT l'ete"),
        ("Die Straße in Łódź", "strasse lodz"),
        ("明天开项目评审会议", "会议"),
        ("我的猫很可爱", "猫"),
        ("ｶﾞｲﾄﾞを読んで", "ガイド"),
        ("내일 회의는 서울에서", "서울"),
        ("พรุ่งนี้มีประชุมที่กรุงเทพ", "ประชุม"),
        ("कल बैठक दिल्ली में है", "दिल्ली"),
        ("Встреча в Москве", "ВСТРЕЧА"),
        ("Ticket OPS-4471: the C++ build", '"c++" (ops-4471'),
        ("Max's billing_db", "max billing"),
    ],
)
def test_a_query_finds_its_words_in_any_script(text, query):
    assert terms(query) and set(terms(query)) <= set(terms(text))


def test_languages_named_c_are_told_apart():
    assert len(terms("C, C++ and C#")) == 3


def test_a_name_is_contained_as_whole_words():
    assert contains("Ask Ana's team", "ana") and contains("山田さんです", "山田")
    assert not contains("A banana", "ana") and not contains("anything", "!")
