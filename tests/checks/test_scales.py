import pytest

import mmreview
from mmreview import InputError
from mmreview.checks.stars.scales import Scale, count_ratings, tell_scale
from mmreview.cli import main
from mmreview.model.ratings import Rating, read_rating

STARS = [5] * 12 + [4] * 4 + [3, 2, 1, 1]
POINTS = [10] * 5 + [9] * 5 + [8] * 4 + [7, 7, 6, 5, 3, 1]


def told(*files, earlier=None):
    counted = {f"{number}.csv": count_ratings(cells) for number, cells in enumerate(files, 1)}
    return tell_scale(counted, earlier and Scale(*earlier, "earlier"))


@pytest.mark.parametrize(
    ("ratings", "ends"),
    [
        ([1], (1, 5)),
        ([4], (1, 5)),
        ([1, 1, 1], (1, 5)),
        ([1, 2, 2], (1, 5)),
        ([1, 1, 1, 2, 2] * 50, (1, 5)),
        ([1, 1, 1, 2, 3] * 50, (1, 5)),
        ([0.5, 3.5, 4, 4.5, 5] * 50, (1, 5)),
        ([0] * 500 + STARS, (1, 5)),
        ([*STARS, *STARS, 44, -1, "many"], (1, 5)),
        ([-1] * 10 + STARS, (1, 5)),
        ([1] * 49 + [0], (0, 1)),
        ([0] * 49 + [1], (0, 1)),
        ([0.2, 0.8, 1], (0, 1)),
        ([True, True, 1], (0, 1)),
        (["Positive", "Neutral", "Negative"], (0, 1)),
        ([-1, 0, 1], (-1, 1)),
        ([1] * 49 + [-1], (-1, 1)),
        ([-2, -1, 1, 2], (-2, 2)),
        ([7, 3], (1, 10)),
        ([5, 9, 2, 4], (1, 10)),
        (POINTS * 50, (1, 10)),
        ([1, 3, 3, 4, 4, 4, 5, 5, 6, 6, 9, 9, 10, 10] * 300, (1, 10)),
        ([*range(1, 11)] * 50, (1, 10)),
        ([*range(11)] * 50, (0, 10)),
        ([0] * 500 + POINTS, (1, 10)),
        (["8/10", "9/10", 4], (1, 10)),
        ([7, 3] * 30, (1, 7)),
        ([20, 16, 12, 4] * 20, (0, 20)),
        ([10, 40, 50] * 20, (10, 50)),
        ([10, 10, 10, 80, 100], (0, 100)),
    ],
)
def test_a_scale_is_told_from_the_ratings(ratings, ends):
    assert told(ratings).ends == ends == Scale.of_all(count_ratings(ratings).elements()).ends


@pytest.mark.parametrize(
    ("ratings", "candidates"),
    [
        ([1] * 6, "1 to 5 or 0 to 1"),
        ([1, 2] * 6, "1 to 5 or 1 to 2"),
        ([0, 1, 2] * 2, "1 to 5 or 0 to 2"),
        ([1, 2, 3] * 10, "1 to 5 or 1 to 3"),
        ([1, 2, 3, 4, 4] * 10, "1 to 5 or 1 to 4"),
        ([0, 1, 2, 3, 4] * 4, "1 to 5 or 0 to 4"),
        ([1, 2, 3, 4, 5, 6], "1 to 10 or 1 to 6"),
        ([7, 6, 2] * 5, "1 to 10 or 1 to 7"),
        ([16, 18, 7], "0 to 100 or 0 to 20"),
        ([5, 4, 5, 5, 55], "0 to 100 or 1 to 5"),
        ((STARS + POINTS) * 2, "1 to 10 or 1 to 5"),
        (STARS + [20, 80, 100] * 5, "0 to 100 or 1 to 5"),
    ],
)
def test_a_doubt_names_the_candidates_and_an_earlier_audit_settles_it(ratings, candidates):
    with pytest.raises(InputError, match=f"1.csv: .* may be {candidates}; .*--scale"):
        told(ratings)
    widest = max((tuple(map(int, one.split(" to "))) for one in candidates.split(" or ")), key=max)
    assert told(ratings, earlier=widest).ends == widest


def test_an_earlier_scale_stands_until_the_ratings_speak_against_it():
    assert told([1, 2, 4, 5], earlier=(1, 10)).ends == (1, 10)
    assert told([5, 4, 9], earlier=(1, 5)).ends == (1, 5)
    assert told([1] * 50, earlier=(0, 1)).ends == (0, 1)
    assert told(POINTS, earlier=(1, 5)).ends == (1, 10)
    for ratings, earlier in [(STARS, (1, 10)), ([0, 1] * 5, (1, 5)), ([8, 9, 4], (1, 5))]:
        with pytest.raises(InputError, match="earlier audits"):
            told(ratings, earlier=earlier)


def test_files_must_share_a_scale_but_one_may_hold_only_complaints():
    assert told(STARS, [1] * 50).ends == (1, 5)
    for other in (STARS, [0, 1] * 5):
        with pytest.raises(InputError, match="different scales, as that of 2.csv"):
            told(POINTS * 20, other)


def test_a_zero_below_the_scale_is_no_rating_unless_it_says_out_of_ten():
    ten = Scale(1, 10)
    assert [ten.place(read_rating(one)) for one in (0, "0/5", "0/10", "No")] == [None, None, 1, 1]
    assert Scale(0, 10).place(Rating(0)) == 0


@pytest.mark.parametrize(
    ("ends", "rating", "said"),
    [
        ((1, 5), 4, "4 out of 5"),
        ((1, 5), "8/10", "8 out of 10"),
        ((1, 5), "Not Recommended", "a thumbs down"),
        ((0, 1), 1, "a thumbs up"),
        ((-2, 2), -2, "-2 on a scale of -2 to 2"),
    ],
)
def test_a_rating_is_said_on_its_own_scale(ends, rating, said):
    assert Scale(*ends).said(read_rating(rating)) == said


def test_a_doubt_stops_only_a_run_that_uses_the_scale_and_leaves_no_file(tmp_path, capsys):
    export = tmp_path / "in.csv"
    export.write_text("user,item,rating,text\n" + "".join(f"u{n},x,1,Good {n}\n" for n in range(20)))
    audit = ["audit", str(export), "-o", str(tmp_path / "out.csv")]
    assert main(audit) == 2
    assert "may be 1 to 5 or 0 to 1" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
    for run in (mmreview.summarize_reviews, mmreview.fit_recommender):
        with pytest.raises(InputError, match="may be 1 to 5 or 0 to 1"):
            run(export)
    assert main([*audit, "--checks", "reuse"]) == 0


def test_an_audit_says_its_scale_and_a_store_keeps_one_that_was_no_guess(tmp_path, tiny_bert, tiny_stars):
    def week(name, ratings, **options):
        rows = [{"id": f"{name}{n}", "rating": one, "text": f"stay {n}"} for n, one in enumerate(ratings)]
        options |= {"text_model": tiny_bert, "stars_model": tiny_stars}
        return mmreview.audit(rows, store=tmp_path / "shop.db", checks="stars", **options)

    assert "1 to 5, which is assumed" in str(week("a", [1, 2]))
    with pytest.raises(InputError, match="--scale"):
        week("b", [1, 2, 2, 2] * 3)
    assert "1 to 2, as was given" in str(week("b", [1, 2, 2, 2] * 3, scale=(1, 2)))
    found = week("c", [1, 2, 3], report=tmp_path / "report.html")
    assert found.scale == (1, 2) and found.first_error[1].endswith("not on the scale of 1 to 2")
    assert "scale of 1 to 2, as in the store" in (tmp_path / "report.html").read_text(encoding="utf-8")
