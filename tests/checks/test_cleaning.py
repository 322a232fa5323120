import itertools
import random

import pytest

from mmreview.checks.cleaning.learning import learn_stock
from mmreview.checks.cleaning.stock import Stock
from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.profile import Profile
from mmreview.checks.readings import DAY
from mmreview.checks.reuse.check import ReuseCheck
from mmreview.checks.runner import Runner

SPAM = [
    "These earbuds changed my whole life.",
    "The bass is deeper than any rival.",
    "One charge lasts an entire week.",
    "Order yours today before stocks run out.",
]
PHRASES = {
    "english": [
        "The fabric feels soft against skin.",
        "Its colours stay bright after washing.",
        "A perfect length for tall people.",
        "Deep pockets hold my whole phone.",
        "Warm enough on cold autumn mornings.",
    ],
    "chinese": [
        "面料摸起来非常柔软，",
        "洗过以后颜色依旧鲜艳，",
        "长度很适合高个子穿，",
        "口袋能装下整部手机，",
        "秋天早晨也足够暖和，",
    ],
}
OWN = [
    "My daughter wears hers to school every day and has not managed to tear it yet.",
    "Smaller than the picture suggests, so think about ordering one size up from usual.",
    "The courier left it out in the rain, but everything inside had stayed perfectly dry.",
    "After three months the zip began to stick, and a little candle wax fixed that.",
]


def learnt(reviews, models=None):
    return learn_stock(((one, 0) for one in reviews), Stock(), models)


def copies(reviews):
    """The rows that `reuse` flags. A plain text has an account of its own."""
    reviews = [Review(one, user=f"u{n}") if isinstance(one, str) else one for n, one in enumerate(reviews)]
    runner = Runner([ReuseCheck()], Models(cache=False), learnt(reviews))
    return [one.row for one in runner.results(reviews, runner.read(reviews), Profile()) if one.flags]


@pytest.mark.parametrize(
    ("title", "kept"),
    [
        *((one, False) for one in ("Five Stars", "5 étoiles", "Fünf Sterne", "★★★★★", "星5つ", "5/5")),
        *((one, False) for one in ("It broke on the…", "... first day, and the seller never ...")),
        *((one, True) for one in ("1 star", "Zero stars", "5 days of misery", "It broke", "Never...")),
    ],
)
def test_a_title_goes_if_it_only_repeats_the_rating_or_the_text(title, kept):
    review = Review("It broke on the first day, and the seller never answered.", title, rating=5)
    assert Stock().clean(review).title == (title if kept else None)


def test_boxes_are_not_read_again_in_the_text_that_joins_them():
    clean = Stock().clean(Review("Noisy \n Clean<br>Cheap", pros="Clean<br>Cheap", cons="Noisy"))
    assert (clean.text, clean.pros, clean.cons) == (None, "Clean\nCheap", "Noisy")


def test_different_reviews_behind_the_same_markup_are_no_copies():
    video = (
        '<div id="video-block-R1" class="a-section a-spacing-small a-spacing-top-mini video-block"></div>'
        '<input type="hidden" name="" value="https://media.example/images/clip.mp4" class="video-url">&nbsp;'
    )
    assert copies([f"{video}Works well", f"{video}Came broken"]) == []


@pytest.mark.parametrize(("on", "off", "gap"), [("☑", "☐", "\n"), ("[x]", "[ ]", "\n"), ("✅", "🔲", " ")])
def test_a_form_says_only_what_is_ticked_and_is_no_copy(on, off, gap):
    form = gap.join(f"{on if n else off} {line}{gap}{off} Not at all" for n, line in enumerate(SPAM))
    assert Stock().clean(Review(f"Sound{gap}{form}")).text.split("\n") == ["Sound", *SPAM[1:]]
    assert copies([form, form]) == []
    assert copies([f"{form}\n{OWN[0]}", OWN[0]]) == [1, 2]


def test_ticks_that_are_only_bullets_hide_no_copy():
    assert copies(["\n".join(f"✅ {line}" for line in SPAM)] * 2) == [1, 2]


@pytest.mark.parametrize("phrases", PHRASES.values(), ids=PHRASES)
def test_suggested_phrases_are_the_authors_words_and_no_copy(phrases):
    picks = [(0, 1, 2, 3), (3, 2, 0, 1), (1, 4, 3, 0), (4, 0, 1, 3), (2, 3, 4, 1), (0, 1, 2, 3)]
    texts = [" ".join(phrases[n] for n in pick) for pick in picks]
    assert copies([*texts, OWN[0], OWN[0]]) == [7, 8]
    assert copies(texts[::5]) == [1, 2]
    assert learnt(map(Review, texts)).clean(Review(texts[0])).text == texts[0]


def test_a_long_line_that_the_platform_adds_makes_no_copies():
    added = "Our shop asked this customer for an opinion two weeks after delivery and paid nothing for it."
    assert copies([f"{added} {own}" for own in (*OWN, "Fine.", "Too small.")]) == []


@pytest.mark.parametrize(
    "texts",
    [
        [SPAM] * 12,
        list(itertools.permutations(SPAM))[::2],
        [
            [first, *SPAM]
            for first in ("What a great buy.", "I am so pleased.", "Look no further, folks.") * 4
        ],
        [
            random.Random(n).sample([f"Really so {word}.", *SPAM], 5)
            for n, word in enumerate(["fun", "good"] * 6)
        ],
        [[one.replace(word, "new") for one in SPAM] for word in ("whole", "any", "entire", "yours") * 3],
        [SPAM] * 9 + [SPAM[1:], SPAM[:3], [*SPAM[:2], SPAM[3]]],
        [SPAM] * 9 + [[*SPAM, own] for own in OWN[:3]],
    ],
    ids=["same", "shuffled", "spun", "spun-and-shuffled", "edited", "shortened", "padded"],
)
def test_a_text_under_many_accounts_is_still_found(texts):
    assert {*range(1, 10)} <= {*copies([*map(" ".join, texts), *OWN])}


def test_repeated_notices_go_and_repeated_verdicts_stay(text_models):
    notices = ["该买家没有填写任何评价", "Der Kunde hat keinen Kommentar hinterlassen.", "Пять звезд"]
    verdicts = ["Terrible, do not buy", "Bagus", "Love it!", "Never received it", " ".join(SPAM), OWN[2]]
    verdicts += ["Colis non reçu", "Keine Rückmeldung", "Nothing positive", "I received this for free."]
    free = "[I was sent this product free of charge for my honest review]"
    reviews = [*map(Review, (notices + verdicts) * 20), *(Review(f"{free} {own}") for own in OWN)]
    stock = learnt([*reviews, *[Review(pros="No Positive", cons="Nothing")] * 2], text_models)
    assert [stock.clean(Review(one)).text for one in notices + verdicts] == [None] * 3 + verdicts
    assert stock.clean(Review(pros="No Positive", cons="Nothing")).body == "Nothing"
    assert stock.clean(reviews[-1]) == Review(OWN[-1], notices=(free,))


def test_what_people_type_in_their_own_ways_is_no_notice(text_models):
    typed = ["Can't post a comment", "cant post a comment!", "Can't post a comment."]
    assert not learnt(map(Review, typed), text_models).notices


@pytest.mark.parametrize(
    ("name", "masked"),
    [
        *((one, True) for one in ("x***z", "김*수", "ab****", "***1234", "maria***@mail.example", "张**")),
        *((one, True) for one in ("**** ****", "田中＊", "*明")),
        *((one, False) for one in ("李明", "Ana", "*Star*", "M*A*S*H fan", "4711")),
    ],
)
def test_a_masked_name_is_nobody(name, masked):
    assert Stock().account(name) == (None if masked else name)


def posts(name, items, days, text=None):
    return [
        Review(text or f"review {name} {n}", user=name, item=str(item), time=day * DAY)
        for n, (item, day) in enumerate(zip(items, days, strict=True))
    ]


@pytest.mark.parametrize(
    ("reviews", "shared"),
    [
        (posts("匿名用户", "aaa", range(3)), True),
        (posts("Cliente Amazon", range(60), range(60)), True),
        (posts("0", "a" * 30, range(30)), True),
        (posts("u7", "aaa", range(3)), False),
        (posts("Prolific Pat", [*range(38), 1, 2], range(40)), False),
        (posts("Vera", range(60), [0] * 60, "One review of each variant"), False),
        (posts("Vera", "aaaa", [0] * 4, "One review of each variant"), False),
        ([one for name in "ABCDEFGH" for one in posts(name, "aaaa", range(4))], False),
    ],
    ids=["returns", "crowd", "guest-id", "id", "prolific", "variants", "parent-item", "regulars"],
)
def test_a_name_is_shared_if_it_does_what_no_person_does(reviews, shared):
    others = [one for name in ("Bo", "Cy", "Di") for one in posts(name, "a", [0])]
    stock = learnt(reviews + others)
    assert (stock.account(reviews[0].user) is None, stock.account("Bo")) == (shared, "Bo")


def test_copies_under_a_shared_name_or_under_masked_ones_are_found():
    assert copies(posts("AliExpress Shopper", "aaa", range(3), OWN[0])) == [2, 3]
    assert copies([*posts("a***b", "a", [0], OWN[0]), *posts("c***d", "a", [0], OWN[0])]) == [1, 2]
    assert copies(posts("a***b", "ab", [0, 0], OWN[0])) == []


def test_without_names_or_times_it_takes_three_to_make_a_copy():
    assert copies([Review(OWN[0], item="a")] * 2) == []
    assert copies([Review(OWN[0], item="a")] * 3) == [1, 2, 3]
