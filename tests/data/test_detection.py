import itertools
import logging
import pickle
from pathlib import Path

import pytest

from mmreview import InputError, read_table, write_table
from mmreview.batch.audit.input import Listings
from mmreview.cli import main
from mmreview.data.cells import ReviewReader
from mmreview.data.columns.samples import take_samples
from mmreview.data.columns.signs import read_signs
from mmreview.data.columns.weighing import fitted
from mmreview.data.hints import note_doubts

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


NAMES = ["Ada Lee", "Bo", "Chen W.", "Dee Park"]
STARS = [5, 2, 4, 5]


@pytest.mark.parametrize("name", ["foo", "sourceImage", "Anhang", "file", "filename", "path"])
def test_photos_are_found_by_their_names_under_any_heading(name):
    assert table_of(text=TEXTS, **{name: PHOTOS}).find("image") == name


def test_content_decides_where_no_heading_is_understood():
    days = [f"2025-03-1{n}" for n in range(4)]
    table = table_of(umsögn=TEXTS, einkunn=STARS, dagsetning=days, viðhengi=PHOTOS)
    assert table.found == {"text": "umsögn", "rating": "einkunn", "image": "viðhengi", "time": "dagsetning"}


def test_a_number_under_an_unknown_heading_is_only_pointed_to_where_the_others_are_understood():
    table = table_of(text=TEXTS, user=NAMES, date=["2025-03-10"] * 4, Bedrooms=[3, 1, 2, 4])
    assert table.find("rating") is None
    assert table_of(text=TEXTS, date=["last week"] * 4).candidates("time") == ["date"]
    assert table_of(text=TEXTS, stars=["superb", "poor"] * 2).candidates("rating") == ["stars"]


@pytest.mark.parametrize(
    "names",
    [
        ("상품명", "작성자", "평점", "후기 내용"),
        ("商品名称", "买家昵称", "评分", "评价内容"),
        ("Название товара", "Покупатель", "Оценка", "Текст отзыва"),
        ("Ürün Adı", "Müşteri", "Puanı", "Yorum"),
        ("Tên sản phẩm", "Khách hàng", "Số sao", "Nội dung"),
        ("Produktname", "Kundenname", "Gesamtbewertung", "Bewertungstext"),
    ],
)
def test_headings_are_read_in_other_languages(names):
    table = table_of(**dict(zip(names, (["Red Pan", "Steel Pot"] * 2, NAMES, STARS, TEXTS), strict=True)))
    assert [table.find(name) for name in ("item", "user", "rating", "text")] == list(names)


def test_a_books_author_and_a_job_title_are_no_users():
    books = {"Book Id": [11, 12, 13, 14], "Title": ["The Long Road", "Salt", "Two Rivers", "A Cold May"]}
    table = table_of(
        **books, Author=NAMES, Publisher=["Oak Press"] * 4, **{"My Rating": STARS, "My Review": TEXTS}
    )
    assert table.found == {
        "text": "My Review",
        "rating": "My Rating",
        "item": "Book Id",
        "item_title": "Title",
    }
    jobs = ["Engineer", "Store Manager", "Engineer", "Cashier"]
    assert table_of(company=["Acme", "Bolt"] * 2, reviewer_job_title=jobs, review=TEXTS).find("user") is None


def test_a_store_is_not_the_item():
    assert (
        table_of(store_id=[1] * 4, entity_pk_value=[7, 8, 7, 8], detail=TEXTS).find("item")
        == "entity_pk_value"
    )
    assert table_of(entity_pk_value=["7.0E+00", 8, 7, 8], detail=TEXTS).find("item") == "entity_pk_value"
    assert table_of(store_id=[1] * 4, nickname=NAMES, detail=TEXTS).find("item") is None


def test_a_title_that_repeats_is_the_item_where_nothing_else_names_it():
    table = table_of(review=TEXTS * 2, hours=range(20, 28), title=["Moss Valley", "Iron Harbour II"] * 4)
    assert (table.find("title"), table.find("item"), table.find("item_title")) == (None, "title", "title")


def test_photos_that_vary_within_an_item_are_not_the_listings():
    table = table_of(product_id=[1, 1, 2, 2], text=TEXTS, item_photos=PHOTOS)
    assert (table.find("image"), table.find("item_image")) == ("item_photos", None)


def test_an_id_comes_before_a_name_and_the_fuller_id_before_the_other():
    people = [{"id": n + 40, "external_id": n % 2 and n + 700 or None, "name": NAMES[n]} for n in range(4)]
    assert table_of(body=TEXTS, reviewer=people).find("user") == "reviewer.id"


def test_the_text_is_in_whichever_language_a_review_has(tmp_path):
    texts = [{"en": TEXTS[n % 4]} for n in range(600)] + [{"pt-BR": "Muito bom mesmo."}, {}]
    write_table(table := table_of(review_text=texts), tmp_path / "a.csv")
    for one in (table, read_table(tmp_path / "a.csv"), table.varied(table.found, None, None)):
        assert values(one, "text")[-3:] == [TEXTS[3], "Muito bom mesmo.", None]
    flat = {"text/en": [*TEXTS[:3], ""], "text/es": ["", "", "", "Muy bueno."]}
    assert values(table_of(**flat), "text") == [*TEXTS[:3], "Muy bueno."]


@pytest.mark.parametrize(
    ("ids", "title"),
    [([0, 1], "Judge.me Shop Reviews"), (["yotpo_site_reviews", 1], "Acme"), ([0, 7000000000001], "Acme")],
)
def test_a_review_of_the_shop_has_no_item(ids, title):
    table = table_of(body=TEXTS[:2], product_id=ids, product_title=[title, "Red Kettle"])
    assert (values(table, "item"), values(table, "item_title")) == ([None, str(ids[1])], [None, "Red Kettle"])
    assert values(table_of(body=TEXTS[:2], product_id=[0, 1]), "item") == ["0", "1"]


def test_a_column_called_item_is_no_title():
    assert table_of(item=["Red Pan", "Steel Pot"] * 2, text=TEXTS).found == {"text": "text", "item": "item"}


@pytest.mark.parametrize("key", ["id", "sku", "product_id"])
@pytest.mark.parametrize("title", ["title", "name", "product_name"])
def test_a_table_of_listings_is_known_by_its_ids(key, title):
    items = table_of(**{key: [1, 2, 3], title: ["Red Pan", "Steel Pot", "Oak Board"], "price": [9, 12, 20]})
    assert Listings(items).get("2").review == {"item_title": "Steel Pot"}


def test_every_sign_has_a_weight():
    """If not, run `recipes/refit.py DATA --only columns`."""
    table = table_of(product_id=[1, 2] * 2, user=NAMES, body=TEXTS, stars=STARS, photos=PHOTOS)
    samples, rows = take_samples(table, table.columns)
    signs = {name for one in read_signs(list(samples.values()), rows) for name in one}
    assert signs <= fitted().signs.keys()


def test_job_titles_are_no_users_under_any_heading():
    jobs = ["Software Engineer", "Cashier", "Store Manager", "Former Employee"]
    assert table_of(company=["Acme", "Bolt"] * 2, reviewer=jobs, review=TEXTS).find("user") is None


def test_what_never_varies_within_an_item_gives_way_to_what_does():
    table = table_of(hotel=["Quay Inn"] * 2 + ["Old Mill"] * 2, stars=[4, 4, 3, 3], score=STARS, review=TEXTS)
    assert table.find("rating") == "score"
    photos = table_of(
        product=["Red Pan"] * 2 + ["Steel Pot"] * 2,
        image=sorted(PHOTOS[:2] * 2),
        attachment=PHOTOS,
        review=TEXTS,
    )
    assert (photos.find("image"), photos.find("item_image")) == ("attachment", "image")


def test_two_texts_under_unknown_headings_are_a_tie_and_a_weak_choice_is_said():
    with pytest.raises(InputError, match="'kostir' and 'gallar' are equally likely"):
        table_of(kostir=TEXTS, gallar=TEXTS[::-1]).find("text")
    table = table_of(text=TEXTS, einkunn=["4 out of 5 stars", "1 out of 5 stars"] * 2, viðhengi=PHOTOS)
    note_doubts(table)
    [note] = table.notes
    assert "'viðhengi' as the image" in note.cause and "text" not in table.guesses


@pytest.mark.parametrize("size", [1, 2, 4])
def test_any_table_of_our_own_names_is_read_as_named(size):
    own = {"id": "abcd", "title": ["Red Pan", "Steel Pot"] * 2, "text": TEXTS, "rating": STARS}
    own |= {"image": PHOTOS, "user": NAMES, "time": ["2024-03-31"] * 4}
    for names in (names for count in range(1, 8) for names in itertools.combinations(own, count)):
        assert table_of(**{name: own[name][:size] for name in names}).found == {name: name for name in names}
