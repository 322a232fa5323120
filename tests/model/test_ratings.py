import contextlib
import random
import re
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview import InputError
from mmreview.model.ratings import Rating, parse_rating, read_rating


@pytest.mark.parametrize(
    "typed",
    [
        4,
        4.0,
        "4",
        "4.0",
        "4,0",
        "4/5",
        " 4 / 5 ",
        "4,0/5,0",
        "4 stars",
        "FOUR",
        "four stars",
        "★★★★☆",
        "⭐️⭐️⭐️⭐️",
        "４",
    ],
)
def test_a_rating_reads_the_same_however_it_is_typed(typed):
    assert parse_rating(typed, (1, 5)) == 4


@pytest.mark.parametrize("typed", [0, 6, "4/10", "4/0", "-1", "50"])
def test_a_rating_on_another_scale_is_refused(typed):
    with pytest.raises(InputError, match="not on the scale of 1 to 5"):
        parse_rating(typed, (1, 5))


@pytest.mark.parametrize(
    "typed", ["good", "1e999", float("inf"), [4], "4,5,1", "2024-04-05", "4-5", "1 2 3", "9" * 400]
)
def test_what_is_no_rating_is_refused(typed):
    with pytest.raises(InputError, match="is not a rating"):
        parse_rating(typed, (1, 5))


@given(st.integers(0, 20), st.sampled_from(".,"), st.sampled_from(["", "/10"]))
def test_half_points_survive_any_spelling(halves, mark, suffix):
    assert parse_rating(f"{halves / 2:.1f}{suffix}".replace(".", mark), (0, 10)) == halves / 2


@pytest.mark.parametrize(
    "typed",
    [
        "4.0 out of 5 stars",
        "Rated 4 out of 5.",
        "4,0 von 5 Sternen",
        "4 étoiles sur 5",
        "4.0 de 5 estrellas",
        "5つ星のうち4.0",
        "5 में से 4.0 स्टार",
        "5 yıldız üzerinden 4,0",
    ],
)
def test_a_rating_names_its_scale_in_any_language(typed):
    assert read_rating(typed) == Rating(4, 5)


def test_a_percentage_and_half_a_star_name_their_scales():
    assert [read_rating(typed) for typed in ("80%", "★★★½☆")] == [Rating(80, 100), Rating(3.5, 5)]


@pytest.mark.parametrize(
    ("place", "spellings"),
    [
        (1, [True, np.True_, "TRUE", "WAHR", "Yes", "Recommended", "Positive", "THUMBS_UP", "👍🏽", "推荐"]),
        (0.5, ["Neutral", "neutre", "中评"]),
        (0, [False, "no", "Not Recommended", "not_recommended", "Negativo", "dislike", "👎", "不推荐"]),
        (0, ["Nicht empfohlen", "Не рекомендую", "Não recomendado", "Doesn't recommend", "비추천"]),
    ],
)
def test_thumbs_and_verdicts_are_out_of_one(place, spellings):
    assert {read_rating(written) for written in spellings} == {Rating(place, 1)}


@pytest.mark.parametrize("written", ["Not rated", "No rating", "no recommendation", "recommended_for_you"])
def test_words_that_give_no_verdict_are_no_thumbs(written):
    with pytest.raises(InputError):
        read_rating(written)


def test_a_number_is_read_right_or_refused_however_a_program_wrote_it():
    chance = random.Random(0)
    for _ in range(300):
        number = chance.choice([chance.randint(-5, 100), chance.randint(-10, 20) / 2, chance.random()])
        plain = [format(number, spec) for spec in ("", "g", "+.3f", "07.2f", ".0E", ".2e", ".17E")]
        plain += [plain[-2].replace("e+", "E+0"), re.sub(r"^(-?)0\.", r"\1.", plain[0]), f"{plain[0]}E0"]
        arabic = plain[0].translate(str.maketrans("0123456789.", "٠١٢٣٤٥٦٧٨٩٫"))
        assert read_rating(arabic) == Rating(number)
        for written in plain:
            for spelling in (written, written.replace(".", ","), written.replace("-", "−")):
                assert read_rating(spelling) == Rating(float(written)), spelling
        whole = int(number)
        others = [
            (number, [repr(np.float64(number)), repr(Decimal(number)), float(number).hex()]),
            (-abs(number), [f"({abs(number)})", f"{abs(number)}-"]),
            (whole, [hex(whole), oct(whole), bin(whole), f"{whole}D0", f"{whole}D+00", f"{whole}×10⁰"]),
            (1000 * whole, [f"{1000 * whole:_}", f"{1000 * whole:_}".replace("_", " ")]),
            (abs(whole) + 0.5, [f"{abs(whole)}{half}" for half in ("½", " ½", " 1/2", "·5")]),
        ]
        for meant, spellings in others:
            for spelling in spellings:
                with contextlib.suppress(InputError):
                    assert read_rating(spelling) == Rating(meant), spelling
