import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from mmreview.checks.interface import Review
from mmreview.checks.models import Models
from mmreview.checks.reuse import photo_copies
from mmreview.checks.reuse.check import ReuseCheck
from tests.checks.running import check_reviews

TEXT = "The strap broke on day two of my holiday, and the seller never answered any of five messages I sent."
CHINESE = "这个背包的肩带在假期第二天就断了，我给卖家发了五条消息，一直没有得到任何回复，非常失望。"


def check(*reviews):
    return check_reviews(reviews, [ReuseCheck()], Models(cache=False))


def flagged(*reviews):
    return [result.row for result in check(*reviews) if result.flags]


def jpeg(photo, quality=85):
    photo.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


@pytest.fixture(scope="module")
def drawings(examples):
    return {path.stem: Image.open(path).convert("RGB") for path in sorted(examples.glob("*.png"))}


EDITS = {
    "resized": lambda photo: photo.resize((150, 130)),
    "recompressed": lambda photo: jpeg(photo, 15),
    "mirrored": ImageOps.mirror,
    "brightened": lambda photo: ImageEnhance.Brightness(photo).enhance(1.25),
    "cropped": lambda photo: ImageOps.crop(photo, (40, 10, 5, 35)),
    "framed": lambda photo: ImageOps.expand(photo, (30, 90), "black"),
    "all": lambda photo: jpeg(ImageOps.expand(ImageOps.mirror(ImageOps.crop(photo, 20)), 30, "white"), 40),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_copy_is_found_among_other_photos(drawings, edit):
    reviews = [Review(image=(photo,), user=name) for name, photo in drawings.items()]
    results = check(
        *reviews, Review(image=(Image.new("RGB", (9, 9)), edit(drawings["salad"])), user="copier")
    )
    assert {result.row: result.reason for result in results if result.flags} == {
        8: "The photo is also posted by copier (row 10).",
        10: "Photo 2 is also posted by salad (row 8).",
    }


def test_one_outline_with_other_detail_or_in_another_colour_is_no_copy(drawings):
    def shirt(inside):
        photo = Image.new("RGB", (300, 300), "white")
        photo.paste("navy", (40, 30, 260, 280))
        photo.paste(inside.resize((100, 100)), (100, 90))
        return photo

    red, green, blue = drawings["sauce"].split()
    recoloured = Image.merge("RGB", (blue, green, red))
    photos = [shirt(drawings["cake"]), shirt(drawings["burger"]), drawings["sauce"], recoloured]
    assert flagged(*(Review(image=(photo,), user=str(n)) for n, photo in enumerate(photos))) == []


def test_blank_photos_short_texts_and_a_lone_review_cannot_be_told():
    blank = [
        Review("Great product, works as described!", image=(Image.new("RGB", (50, 50)),), user=u)
        for u in "ab"
    ]
    assert {result.status for result in [*check(*blank), *check(Review(TEXT))]} == {"unverified"}


def test_the_listings_own_photo_is_flagged_even_in_a_single_review(drawings):
    photos = (drawings["room"], EDITS["all"](drawings["cake"]))
    (result,) = check(Review(image=photos, item_image=(drawings["cake"],)))
    assert (result.reason, result.suspect_photos) == ("Photo 2 is the listing's own photo.", {1})
    assert flagged(Review(image=photos[:1], item_image=(drawings["cake"], b"broken"))) == []


def test_one_persons_review_under_several_variants_is_no_reuse(drawings):
    def variants(**fields):
        return [Review(TEXT, image=(drawings["cake"],), item=item, **fields) for item in ("red", "blue")]

    assert flagged(*variants(user="ana")) == flagged(*variants()) == flagged(*variants(time=5.0)) == []
    assert flagged(*variants(user="ana"), Review(TEXT, user="bo")) == [1, 2, 3]


@pytest.mark.parametrize(
    ("times", "expected"),
    [((2.0, 1.0, 3.0), [1, 3]), ((1.0, 1.0, 3.0), [1, 2, 3]), ((2.0, 1.0, None), [1, 2, 3])],
)
def test_the_original_is_not_flagged_where_times_show_it(times, expected):
    assert (
        flagged(*(Review(TEXT, user=user, time=time) for user, time in zip("abc", times, strict=True)))
        == expected
    )


def test_a_copied_photo_and_a_copied_text_are_two_findings_that_name_their_own_sources(drawings):
    cake = (drawings["cake"],)
    result = check(Review(TEXT, user="a"), Review(image=cake, user="b"), Review(TEXT, image=cake, user="c"))[
        2
    ]
    assert {(one.finding.code, one.finding.others, one.finding.photos) for one in result.flagged} == {
        ("copied-text", (1,), ()),
        ("copied-photo", (2,), (0,)),
    }


def test_each_of_two_copied_photos_is_named_with_its_source(drawings):
    cake, room, salad = (drawings[name] for name in ("cake", "room", "salad"))
    *_, result = check(
        Review(image=(room, cake), user="a", time=1.0),
        Review(image=(salad,), user="b", time=2.0),
        Review(image=(salad, cake), user="c", time=3.0),
    )
    assert result.reason == "Photo 1 is also posted by b (row 2). Photo 2 is also posted by a (row 1)."
    assert result.flagged[0].finding.sources == ((2, 0), (1, 1))


def test_a_text_past_the_limit_is_an_error_and_its_photo_is_still_compared(drawings):
    huge, cake = TEXT * 1001, (drawings["cake"],)
    results = check(Review(huge, user="a"), Review(huge, image=cake, user="b"), Review(image=cake, user="c"))
    assert [one.status for one in results] == ["error", "conflictive", "conflictive"]
    assert "shorten it to 100,000" in results[0].error


def test_a_pair_of_photos_is_flagged_without_names_or_times(drawings):
    assert flagged(*(Review(image=(drawings["cake"],), item=item) for item in "ab")) == [1, 2]


def test_without_accounts_a_repeat_is_flagged_less_surely():
    unknown = check(Review(TEXT, item="a", time=1.0), Review(TEXT, item="b", time=2.0))[1]
    assert unknown.reason == "The text is repeated word for word in row 1."
    assert 0.5 < unknown.conflict < check(Review(TEXT, user="a"), Review(TEXT, user="b"))[0].conflict


@pytest.mark.parametrize(
    ("text", "copy"), [(TEXT, TEXT.upper().replace("FIVE", "six")), (CHINESE, CHINESE.replace("五", "六"))]
)
def test_a_nearly_repeated_text_is_found_but_not_one_with_the_same_words(text, copy):
    reviews = [Review(words, user=str(n), id=f"r{n}") for n, words in enumerate([text, copy, text[::-1]])]
    results = check(*reviews, Review(" ".join(sorted(TEXT.split())), user="sorter"))
    assert [result.reason for result in results] == [
        "The text is repeated nearly word for word by user 1 (review r1).",
        "The text is repeated nearly word for word by user 0 (review r0).",
        None,
        None,
    ]


def test_every_row_of_a_large_group_is_flagged_and_names_a_few_others(drawings):
    photo = jpeg(drawings["cake"])
    results = check(*(Review(image=(photo,), user=f"u{n}") for n in range(300)))
    assert all(result.flags for result in results)
    assert results[1].reason.endswith("by u0 (row 1), by u2 (row 3), by u3 (row 4) and in 296 more reviews.")


def test_each_photo_is_compared_with_a_few_others_only(monkeypatch):
    chance, calls = np.random.default_rng(0), []
    ramp = np.linspace(0, 200, 32)[:, None] + np.zeros(32)  # All look alike from afar.
    photos = [np.uint8(ramp + chance.uniform(0, 50, ramp.shape)) for _ in range(60)]
    monkeypatch.setattr(photo_copies, "likeness", lambda *pair: calls.append(1) or 0)
    check(*(Review(image=(photo,)) for photo in photos))
    assert 60 <= len(calls) <= 4 * 60
