import pytest

from mmreview.summarize.remarks import About, Remark
from mmreview.summarize.spool import open_spool
from mmreview.summarize.statements import statements_of


@pytest.fixture
def spool():
    with open_spool() as spool:
        yield spool


def say(
    spool, row, sentence, words, topic, *, praises=True, clarity=0.5, doubted=False, item="h", written=""
):
    span = sentence.index(words), sentence.index(words) + len(words)
    spool.add(
        item, row, doubted, [Remark(sentence, span, praises, About(topic, words, True), clarity)], written
    )


def statements(spool, *items):
    spool.sort(lambda abouts: [None if one.subject == "overall" else one.subject for one in abouts])
    ids = {row: f"r{row}" for row in range(20)}
    return [one for item in items or ["h"] for one in statements_of(item, spool, ids)]


def test_a_review_counts_once_and_only_topics_rank(spool):
    for row, topic in enumerate(["overall"] * 4 + ["other"] * 3 + ["fit", "zip", "zip"], 1):
        say(spool, row, "It is good.", "good", topic)
        say(spool, row, "It is fine.", "fine", topic)
    assert [(one.topic, one.ids) for one in statements(spool)] == [
        ("zip", ("r9", "r10")),
        ("fit", ("r8",)),
        ("other", ("r5", "r6", "r7")),
        (None, ("r1", "r2", "r3", "r4")),
    ]


def test_the_exports_statement_has_every_items_reviews(spool):
    say(spool, 1, "Good zip.", "zip", "zip", item="coat")
    say(spool, 2, "Fine zip.", "zip", "zip", item="bag")
    assert spool.targets(5) == {About("zip", "zip", True): 2}
    assert [one.rows for one in statements(spool, "coat", "bag", None)] == [(1,), (2,), (1, 2)]


def test_a_doubted_review_is_counted_beside_others_and_never_quoted(spool):
    say(spool, 1, "A great zip.", "zip", "zip", clarity=1, doubted=True)
    say(spool, 1, "A great lid.", "lid", "lid", doubted=True)
    say(spool, 2, "Good zip.", "zip", "zip")
    assert [(one.rows, one.quote) for one in statements(spool, "h", None)] == [((1, 2), "Good zip.")] * 2


@pytest.mark.parametrize(("clarity", "row"), [(0.8, 2), (0.3, 1)])
def test_a_sentence_with_the_topics_name_is_quoted_unless_it_is_far_less_clear(spool, clarity, row):
    say(spool, 1, "It smells good.", "smells good", "Scent", clarity=0.9)
    say(spool, 2, "A good scent.", "scent", "Scent", clarity=clarity)
    assert [one.quote_row for one in statements(spool)] == [row]


@pytest.mark.parametrize(("clarity", "row"), [(0.85, 2), (0.5, 1)])
def test_a_sentence_is_quoted_twice_only_for_want_of_another_as_clear(spool, clarity, row):
    for topic in ("zip", "hood", "fit"):
        say(spool, 1, "Good zip, hood and fit.", topic, topic, clarity=0.9)
    say(spool, 2, "Nice zip.", "zip", "zip", clarity=clarity)
    assert {one.topic: one.quote_row for one in statements(spool)} == {"zip": row, "hood": 1, "fit": 1}


def test_a_quotation_has_the_spacing_that_it_was_written_with(spool):
    say(spool, 1, "The (big) zip is good.", "zip", "zip", written="Hi. The  (big)\xa0zip is good. Bye")
    [one] = statements(spool)
    assert (one.quote, one.quote[slice(*one.span)]) == ("The  (big)\xa0zip is good.", "zip")


def test_reviewers_disagree_only_with_one_another_and_on_a_topic(spool):
    for topic, against in (("zip", 9), ("hood", 4), ("other", 9)):
        say(spool, 4, "It is good.", "good", topic)
        say(spool, against, "It is bad.", "bad", topic, praises=False)
    found = {
        (one.topic, one.praises): one.disagreeing_rows for one in statements(spool) if one.disagreeing_rows
    }
    assert found == {("zip", True): (9,), ("zip", False): (4,)}


def test_a_photos_bytes_wait_on_disk(spool):
    held = [spool.put_photo(one) for one in (b"jpeg", "a.jpg")]
    assert not isinstance(held[0], bytes) and [*map(spool.photo, held)] == [b"jpeg", "a.jpg"]
