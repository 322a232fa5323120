import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmreview.summarize.clauses import clauses_of
from mmreview.summarize.remarks import Voice
from mmreview.summarize.statements import statements_of
from mmreview.summarize.vocabulary import Vocabulary


def said(models, *reviews, title=None):
    """The rows of each topic that is praised, and of each that is complained of."""
    voices = {row: one if isinstance(one, Voice) else Voice(one) for row, one in enumerate(reviews, 1)}
    return [{one.topic: one.rows for one in side} for side in statements_of(voices, title, models)]


def cut(models, text):
    return [one.text for one in clauses_of([text], models.once(Vocabulary, lambda: Vocabulary(models)))[0]]


@pytest.mark.parametrize(
    ("text", "clauses"),
    [
        ("Great sound but the strap broke", ["Great sound", "the strap broke"]),
        ("Schönes Zimmer, aber sehr laut", ["Schönes Zimmer", "sehr laut"]),
        ("屏幕很好但是电池很差", ["屏幕很好", "电池很差"]),
        ("Bass is good.Mic is poor...Avoid it", ["Bass is good.", "Mic is poor...", "Avoid it"]),
        ("1. Range is good.2. No faults", ["Range is good.", "No faults"]),
        ("It is very light, and the lid leaks", ["It is very light", "and the lid leaks"]),
        ("Small, light and 1,200.50 well spent", ["Small, light and 1,200.50 well spent"]),
        ("Is it worth the money? 5/5 👍", []),
        ("Solid.\nSolid.", ["Solid."]),
    ],
)
def test_reviews_are_cut_where_they_may_change_sides(models, text, clauses):
    assert cut(models, text) == clauses


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["but", "ok", "好", "ดี", ",", ".", "..", " ", "  ", "\n", "(", "*", "1)", "é"]))
)
def test_a_clause_is_always_a_piece_of_its_review(models, pieces):
    text = "".join(pieces)
    assert all(clause in text for clause in cut(models, text))


def test_one_topic_is_counted_across_words_and_languages(models):
    praise, complaints = said(
        models,
        "The battery is terrible.",
        "Awful batteries. Useless battery. The battery is rubbish.",
        "Der Akku ist sehr schlecht.",
        "电池太差了。",
        "Excellent screen.",
    )
    assert praise == {"screen": (5,)}
    assert list(complaints.values()) == [(1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("review", "praised", "faulted"),
    [
        ("The staff were wonderful but the bathroom was filthy.", "staff", "bathroom"),
        ("La habitación es excelente, pero el desayuno es horrible.", "habitación", "desayuno"),
        ("Pengiriman sangat bagus tapi baterai sangat buruk.", "pengiriman", "baterai"),
        ("屏幕非常好，但是电池太差了。", "屏幕", "电池"),
    ],
)
def test_a_mixed_review_gives_a_topic_to_each_side(models, review, praised, faulted):
    [praise], [complaint] = said(models, review)
    assert praised in praise and faulted in complaint


def test_bare_verdicts_are_overall_and_plain_facts_are_nothing(models):
    found = said(models, "Very good product", "I loved it!", "I bought it last week.", "Terrible.", "")
    assert found == [{None: (1, 2)}, {None: (4,)}]


def test_five_stars_keep_a_description_from_being_a_complaint(models):
    assert said(models, Voice("The pizza had a thin crust and plenty of pepperoni.", 1)) == [{}, {}]


def test_a_doubted_review_is_counted_and_never_quoted(models):
    doubted = Voice("The zipper is terrible and useless.", is_doubted=True)
    assert said(models, doubted) == [{}, {}]
    _, [complaint] = statements_of({1: doubted, 2: Voice("Awful zipper")}, None, models)
    assert (complaint.rows, complaint.quote) == ((1, 2), "Awful zipper")


def test_reviewers_disagree_only_with_one_another(models):
    good, bad = "The sound is excellent.", "The  sound is awful."
    [praise], [complaint] = statements_of({4: Voice(good), 9: Voice(bad)}, None, models)
    assert (praise.disagreeing_rows, complaint.disagreeing_rows, complaint.quote) == ((9,), (4,), bad)
    [praise], [complaint] = statements_of({4: Voice(f"{good} {bad}")}, None, models)
    assert praise.disagreeing_rows == complaint.disagreeing_rows == ()
