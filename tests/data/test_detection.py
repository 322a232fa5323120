import logging
import pickle
from pathlib import Path

import pytest

from mmreview import InputError, read_table, write_table
from mmreview.cli import main
from mmreview.data.cells import ReviewReader

TEXTS = [
    "The pizza was thin and crisp.",
    "My burger came cold.",
    "A large slice of cake.",
    "Too much salt in it.",
]
PHOTOS = [f"https://photos.test/{name}.jpg" for name in "abcd"]


def table_of(options=None, **columns):
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return read_table(rows, **options or {})


def values(table, name):
    return [ReviewReader(table).lenient(row)[0].get(name) for row in table]


def test_two_equally_likely_columns_stop_a_command_with_one_line_that_names_both(tmp_path, capsys):
    write_table(table_of(body=TEXTS, comment=TEXTS[::-1], photos=PHOTOS), tmp_path / "a.csv")
    assert main(["scan", str(tmp_path / "a.csv"), "-o", str(tmp_path / "b.csv")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "'body' and 'comment' are equally likely" in line and "--column text=body" in line


def test_a_tie_matters_only_to_those_who_ask_for_that_column():
    table = table_of(text=TEXTS, stars=[1, 2, 3, 4], score=[5, 4, 3, 2])
    assert table.found == {"text": "text"}
    with pytest.raises(InputError, match="'stars' and 'score'"):
        table.find("rating")


def test_columns_that_say_the_same_are_no_tie():
    table = table_of(body=TEXTS, content=TEXTS, user_id=[1, 2, 1, 3], customer_id=list("abac"))
    assert table.find("text") in ("body", "content") and table.find("user") in ("user_id", "customer_id")


def test_the_choice_is_said_once_and_only_if_there_was_one(caplog):
    caplog.set_level(logging.INFO)
    for table in (table_of(Text=TEXTS, image=PHOTOS), table_of(body=TEXTS, stars=[1, 2, 3, 4])):
        values(table, "text"), values(table, "rating")
    assert caplog.messages == ["Columns: text=body, rating=stars"]


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("text", "Comment", "b"),
        ("text", "comment + body", "b\na"),
        ("text", "", None),
        ("user", "by.mail", "m"),
        ("image", "shot_*", [str(Path.cwd() / name) for name in ("1.jpg", "2.jpg")]),
    ],
)
def test_an_option_overrides_the_choice(name, written, expected):
    row = {"body": "a", "comment": "b", "by": {"mail": "m"}, "shot_1": "1.jpg", "shot_2": "2.jpg"}
    table = read_table([row], columns={"text": "body", name: written})
    assert values(table, name) == [expected]


@pytest.mark.parametrize(
    "other",
    [
        {"review_text": TEXTS[::-1]},
        {"review_images": PHOTOS[::-1]},
        {"review_rating": [2, 2, 3, 3]},
        {"reviewer_id": list("wxyz"), "product_id": list("wxyz"), "review_date": ["2024-01-01"] * 4},
    ],
)
def test_a_column_with_its_own_name_is_kept(other):
    own = {"text": TEXTS, "image": PHOTOS, "rating": [1, 5, 2, 4], "user": [0, 0, 1, 1], "item": [1, 2, 1, 2]}
    own |= {"title": ["A", "B", "A", "B"], "time": [1, 2, 3, 4]}
    assert table_of(**own, **other).found == {name: name for name in own}


@pytest.mark.parametrize(
    "name", ["avatar", "user_image", "reviewerPhotoUrl", "profile_photos", "product_image", "reply_photo"]
)
def test_another_photo_is_not_the_reviews(name):
    assert table_of(text=TEXTS, **{name: PHOTOS}).find("image") is None


def test_a_buyers_photo_is_the_reviews_unless_it_repeats_or_there_is_a_likelier_one():
    assert table_of(buyer_photo=PHOTOS).find("image") == "buyer_photo"
    assert table_of(buyer_photo=PHOTOS[:2] * 2).find("image") is None
    assert table_of(buyer_photo=PHOTOS, photo=PHOTOS[::-1]).find("image") == "photo"


def test_an_avatar_is_known_by_its_address_too():
    assert (
        table_of(text=TEXTS, photo=[f"https://x.test/avatars/{n}.png" for n in range(4)]).find("image")
        is None
    )


@pytest.mark.parametrize(
    "name", ["reply", "owner_response_text", "shop_comment", "address", "product_description"]
)
def test_another_text_is_not_the_reviews(name):
    assert table_of(rating=[1, 2, 3, 4], **{name: TEXTS}).find("text") is None


def test_a_name_is_not_enough_if_the_content_is_something_else():
    table = table_of(reviews=[4, 9, 2, 1], photos=[3, 0, 1, 2], score=[0.1, 0.9, 0.3, 0.2], date=["soon"] * 4)
    assert table.found == {}


def test_a_title_that_repeats_with_its_product_is_the_listings_but_a_lone_image_column_stays():
    table = table_of(product_id=[1, 2] * 8, text=TEXTS * 4, title=["Pan", "Pot"] * 8, image=PHOTOS[:2] * 8)
    assert table.found == {"text": "text", "image": "image", "item": "product_id", "item_title": "title"}
    assert table_of(product_id=[1, 2], title=["Hot", "Cold"], address=["A", "B"]).find("title") == "title"


def test_a_reviews_time_is_when_it_was_written_whichever_column_comes_first():
    assert table_of(updated_at=["2024-05-01"], created_at=["2024-01-01"]).find("time") == "created_at"


def test_a_time_in_words_gives_way_to_a_date():
    assert table_of(time=["2 weeks ago"], published_at=["2024-01-01"]).find("time") == "published_at"


def test_an_empty_column_gives_way_but_a_late_value_counts():
    late = [""] * 2000 + PHOTOS[:1]
    table = table_of(text=[""] * 2001, body=TEXTS[:1] * 2001, photo_1=PHOTOS[:1] * 2001, photo_2=late)
    assert table.found == {"text": "body", "image": "photo_*"}
    assert table_of(text=TEXTS, image=[""] * 4).find("image") == "image"


def test_photos_in_several_columns_come_in_order_and_in_one_size():
    row = {f"pictures/{n}/urls/{size}": f"{n}-{size}.jpg" for n in (0, 10, 2) for size in ("small", "huge")}
    assert read_table([row]).find("image").read(row) == ["0-huge.jpg", "2-huge.jpg", "10-huge.jpg"]
    row = {"image": "a.jpg", "image_2": "b.jpg"}
    assert read_table([row]).find("image").read(row) == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("cons", "pros"),
    [
        ("Cons", "Pros"),
        ("Negative_Review", "Positive_Review"),
        ("review_text_disliked", "review_text_liked"),
        ("What do you dislike?", "What do you like best?"),
        ("What didn't you like?", "What did you like?"),
    ],
)
def test_what_a_guest_liked_and_disliked_stay_apart_and_stand_in_for_a_missing_text(cons, pros):
    boxes = {cons: ["The noise at night", "The hard bed"], pros: ["The sea view", None]}
    table = table_of(**boxes)
    assert table.found == {"pros": pros, "cons": cons}
    assert values(table, "text") == ["The noise at night\nThe sea view", "The hard bed"]
    beside = table_of(**boxes, comment=TEXTS[:2])
    assert beside.found == {"text": "comment", "pros": pros, "cons": cons}
    assert beside.find("text") == "comment"


def test_options_name_the_boxes_or_join_them_and_a_count_of_likes_is_no_box():
    rows = [{"pros": "The view", "cons": "The noise", "minus": "The bed", "likes": "3 people liked this"}]
    assert read_table(rows, columns={"cons": "minus"}).found == {"pros": "pros", "cons": "minus"}
    joined = read_table(rows, columns={"text": "pros + cons"})
    assert joined.found == {"text": "pros + cons", "pros": "pros", "cons": "cons"}
    assert read_table(rows, columns={"text": ""}).find("text") is None


def test_guests_are_told_apart_and_members_keep_their_ids():
    table = table_of(user_id=[12, 0, 0, 12, 0], email=["a@x.test", "b@x.test", "c@x.test", "d@x.test", ""])
    assert values(table, "user") == ["12", "b@x.test", "c@x.test", "12", None]
    assert values(table_of(user_id=[0, 1, 0], name=["Al", "Bo", "Al"]), "user") == ["0", "1", "0"]
    assert values(table_of(author=["Al", "Anonymous", "A Google user"]), "user") == ["Al", None, None]


def test_a_nested_column_indexes_a_row_and_travels_to_another_process():
    table = read_table([{"review": {"body": "Good", "stars": 4.0}, "product": {"id": 7.0}}])
    (row,) = table
    assert (row[table.column("text")], row.get(table.column("rating")), list(row)) == (
        "Good",
        4,
        table.columns,
    )
    reader, row = pickle.loads(pickle.dumps((ReviewReader(table), dict(row))))
    assert reader(row) == {"text": "Good", "rating": 4, "item": "7"}


def test_the_columns_that_a_command_adds_are_not_mistaken_for_input(tmp_path):
    table = table_of(body=TEXTS)
    added = {"score": 1.0, "reason": TEXTS[0], "text_excerpt": "Cold", "suspect_photo": "a.jpg"}
    write_table([row | added for row in table], tmp_path / "out.csv")
    assert read_table(tmp_path / "out.csv").found.keys() <= {"text", "rating"}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("recommendation", ["Recommended", "Not Recommended"]),
        ("voted_up", [True, False]),
        ("IsRecommended", [0, 1]),
        ("Bewertung", ["Positiv", "Negativ"]),
        ("rating", ["Positive", "Negative"]),
    ],
)
def test_thumbs_are_the_rating_only_where_there_are_no_stars(name, cells):
    thumbs = {"text": TEXTS[:2], "verified": [True, False], "votes_up": [1, 0], name: cells}
    assert table_of(**thumbs).find("rating") == name
    assert table_of(**thumbs, stars=[None, None]).find("rating") == name
    assert table_of(**thumbs, stars=[4, None]).find("rating") == "stars"
    assert table_of(**thumbs, zzz=["4 out of 5 stars", "1 out of 5 stars"]).find("rating") == "zzz"


@pytest.mark.parametrize("name", ["not_recommended", "recommendations", "recommendedBy", "isLiked"])
def test_the_opposite_of_a_thumb_and_what_readers_think_of_a_review_are_no_rating(name):
    assert table_of(text=TEXTS[:2], **{name: [0, 1]}).find("rating") is None


@pytest.mark.parametrize("names", ["Pro Contra", "Avantages Inconvénients", "Достоинства Недостатки"])
def test_both_boxes_are_found_in_other_languages(names):
    pros, cons = names.split()
    assert table_of(**{pros: TEXTS[:2], cons: TEXTS[1::-1]}).found == {"pros": pros, "cons": cons}
