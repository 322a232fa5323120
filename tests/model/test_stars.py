import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mmreview import InputError
from mmreview.model.stars import RatingHead, TextEndsPreparer, parse_rating, verdict_evidence


@pytest.mark.parametrize(
    "typed", [4, 4.0, "4", "4.0", "4,0", "4/5", " 4 / 5 ", "4,0/5,0", "4.0 out of 5 stars"]
)
def test_a_rating_reads_the_same_however_it_is_typed(typed):
    assert parse_rating(typed, (1, 5)) == 4


@pytest.mark.parametrize("typed", [0, 6, "4/10", "4/0", "-1", "50"])
def test_a_rating_on_another_scale_is_refused(typed):
    with pytest.raises(InputError, match="not on the scale of 1 to 5"):
        parse_rating(typed, (1, 5))


@pytest.mark.parametrize("typed", ["good", True, float("inf"), [4], "4,5,1", "2024-04-05"])
def test_what_is_no_rating_is_refused(typed):
    with pytest.raises(InputError, match="is not a rating"):
        parse_rating(typed, (1, 5))


@given(st.integers(0, 20), st.sampled_from(".,"), st.sampled_from(["", "/10"]))
def test_half_points_survive_any_spelling(halves, mark, suffix):
    assert parse_rating(f"{halves / 2:.1f}{suffix}".replace(".", mark), (0, 10)) == halves / 2


def test_stars_give_more_evidence_towards_the_ends_and_none_in_the_middle():
    evidence = RatingHead({"strength": 80}, 1, 2)(torch.linspace(0, 1, 5)[:, None])
    assert evidence.tolist() == [[80, 0], [20, 0], [0, 0], [0, 20], [0, 80]]


def test_a_verdict_is_evidence_for_one_side_only_and_stays_finite():
    evidence = verdict_evidence(torch.tensor([[-1e9], [0], [2]]))
    assert (evidence > 0).tolist() == [[True, False], [False, False], [False, True]]
    assert evidence.isfinite().all()


def test_a_long_text_keeps_its_opening_and_its_close(tiny_tokenizer):
    preparer = TextEndsPreparer({"words": 2, "max_length": 64}, tiny_tokenizer)
    assert preparer.split("a b c d e f g") == ["a b f g"]
    assert preparer.split("a b c") == ["a b c"]
