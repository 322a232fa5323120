import json
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreview import InputError, read_table

REVIEWS = [{"text": "Awful", "rating": 5}, {"text": "Good", "rating": 1}]
KEYED = {"r1": REVIEWS[0], "r2": REVIEWS[1]}
WRAPPERS = {
    "reply": lambda reviews: {"page": 1, "errors": [], "reviews": reviews},
    "deep": lambda reviews: {"data": {"shop": {"items": reviews}}},
    "beside other lists": lambda reviews: {"products": [{"id": 1, "name": "Pie"}], "results": reviews},
    "pages": lambda reviews: [{"reviews": reviews[:1]}, {"reviews": reviews[1:]}],
    "place": lambda reviews: {"title": "Pizza place", "rating": 4.5, "text": "About", "reviews": reviews},
    "places": lambda reviews: {"data": [{"name": "Pie", "reviews": [review]} for review in reviews]},
    "by id": lambda reviews: {f"r{number}": review for number, review in enumerate(reviews)},
    "by id, inside": lambda reviews: {"reviews": {f"r{n}": review for n, review in enumerate(reviews)}},
    "by item": lambda reviews: {"B01": reviews[:1], "B02": reviews[1:]},
    "by item and id": lambda reviews: {"reviews": {f"B{n}": {f"r{n}": one} for n, one in enumerate(reviews)}},
    "columns": lambda reviews: {key: dict(enumerate(one[key] for one in reviews)) for key in reviews[0]},
    "lists": lambda reviews: {key: [one[key] for one in reviews] for key in reviews[0]},
    "split": lambda reviews: {"columns": list(reviews[0]), "data": grid(reviews)[1:]},
    "rows": lambda reviews: {"columns": [{"name": key} for key in reviews[0]], "rows": grid(reviews)[1:]},
    "sheet": lambda reviews: {"range": "A1:B5", "values": grid(reviews)},
    "grid": lambda reviews: grid(reviews),
}


def grid(reviews):
    return [list(reviews[0]), *([one[key] for key in reviews[0]] for one in reviews)]


def table_of(folder, document):
    (folder / "a.json").write_text(document if isinstance(document, str) else json.dumps(document))
    return read_table(folder / "a.json")


def rows_of(folder, document):
    return list(table_of(folder, document))


def lines(values):
    return "\n".join(map(json.dumps, values))


@given(
    st.sampled_from(list(WRAPPERS)),
    st.lists(
        st.fixed_dictionaries({"text": st.text(), "rating": st.integers() | st.floats(-9, 9)}),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from([8, 1 << 20]),
)
def test_any_reviews_in_any_wrapper_read_back_whole_streamed_or_not(
    tmp_path_factory, wrapper, reviews, large
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmreview.data.documents._STREAMED_CHARACTERS", large)
        rows = rows_of(tmp_path_factory.getbasetemp(), WRAPPERS[wrapper](reviews))
    assert [{"text": row["text"], "rating": row["rating"]} for row in rows] == reviews


def test_keys_are_kept_as_ids(tmp_path):
    assert rows_of(tmp_path, KEYED) == [{"id": key, **review} for key, review in KEYED.items()]
    assert rows_of(tmp_path, {"k1": {"id": 9, "text": "Good"}}) == [{"key": "k1", "id": 9, "text": "Good"}]


def test_a_places_reviews_carry_its_name_and_none_of_its_other_details(tmp_path):
    assert rows_of(tmp_path, WRAPPERS["place"](REVIEWS)) == [
        {**review, "listing.title": "Pizza place"} for review in REVIEWS
    ]


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("key", ["comments", "replies", "photos", "similar_reviews"])
def test_a_reviews_own_lists_are_not_taken_for_the_reviews(tmp_path, key, count):
    reviews = [{"body": "Good", "stars": 5, key: [{"text": "Thanks", "url": "a.jpg"}]}] * count
    assert rows_of(tmp_path, reviews) == reviews


def test_pandas_columns_may_have_any_index(tmp_path):
    assert rows_of(tmp_path, pd.DataFrame(REVIEWS, index=["a", "b"]).to_json()) == REVIEWS


def test_pages_without_reviews_are_counted_in_a_note(tmp_path):
    table = table_of(tmp_path, [{"reviews": REVIEWS}, {"reviews": []}])
    assert list(table) == REVIEWS
    assert [note.cause for note in table.notes] == ["1 of its objects have no reviews at 'reviews'"]


@pytest.mark.parametrize("inner", [[], [{"content": "A good kettle", "stars": 4, "date": "2024-05-03"}]])
@pytest.mark.parametrize("wrapper", [list, WRAPPERS["reply"], lambda reviews: reviews[0]])
def test_reviews_inside_a_review_do_not_displace_it(tmp_path, inner, wrapper):
    reviews = [{**REVIEWS[0], "productReviews": inner}]
    table = table_of(tmp_path, wrapper(reviews))
    assert list(table) == reviews
    assert ["productReviews" in note.cause for note in table.notes] == [True] * len(inner)


@pytest.mark.parametrize("count", [1, 2])
def test_content_tells_reviews_from_places_and_replies_under_unknown_keys(tmp_path, count):
    replies = [{"qui": "Kedai", "isi": f"Terima kasih atas ulasan {n}", "bila": "4 Mei 2024"} for n in "ABC"]
    reviews = [
        {"isi": text, "nilai": stars, "bila": "3 Mei 2024", "balasan": replies}
        for text, stars in [("Supnya enak sekali", 5), ("Dingin dan terlalu asin", 2), ("Cukup baik saja", 3)]
    ]
    places = [
        {"kedai": f"Warung {name}", "alamat": f"Jalan Raya Bogor {name}", "nilai": 4.4, "kata": reviews}
        for name in "AB"[:count]
    ]
    assert rows_of(tmp_path, reviews[:count]) == reviews[:count]
    names = [{"listing.name": place["kedai"]} for place in places] if count > 1 else [{}]
    assert rows_of(tmp_path, places) == [review | name for name in names for review in reviews]


def feed(entries):
    about = {"author": {"name": {"label": "Store"}}, "rights": {"label": "All rights are reserved"}}
    links = [{"attributes": {"rel": rel, "href": f"https://apps.test/{rel}"}} for rel in ("first", "last")]
    return {"feed": {**about, **entries, "updated": {"label": "2025-03-10T10:30:00Z"}, "link": links}}


@pytest.mark.parametrize("pages", [[1], [1, 1], [1, 2], [2, 0, 1]])
def test_one_review_may_stand_where_a_list_is_usual(tmp_path, pages):
    parts = {"author": {"name": {"label": "Ada"}}, "updated": {"label": "2025-03-09T10:30:00Z"}}
    entry = {**parts, "im:rating": {"label": "5"}, "content": {"label": "Works well"}}
    held = [{}, {"entry": entry}, {"entry": [entry, entry]}]
    assert rows_of(tmp_path, lines(feed(held[count]) for count in pages)) == [entry] * sum(pages)


@pytest.mark.parametrize("large", [8, 1 << 20])
def test_lists_that_are_alike_are_all_read_and_no_review_twice(tmp_path, monkeypatch, large):
    monkeypatch.setattr("mmreview.data.documents._STREAMED_CHARACTERS", large)
    late, copies = {"text": "Late", "rating": 2}, [*REVIEWS, REVIEWS[0]]
    document = {"top_review": REVIEWS[1], "reviews": copies, "pending": [REVIEWS[0], late]}
    assert sorted(rows_of(tmp_path, document), key=str) == sorted([*copies, late], key=str)


def test_lists_under_any_names_give_a_review_once_and_questions_never(tmp_path):
    reviews = [{**review, "user": "Ada", "date": "2024-05-03"} for review in REVIEWS]
    asked = [{"text": "Is it big?", "user": "Bo", "date": "2024-05-03"}]
    assert rows_of(tmp_path, {"recent": reviews, "liked": reviews[:1], "asked": asked}) == reviews


def test_reviews_that_are_kept_by_person_carry_the_person(tmp_path):
    people = [{"user_id": n, "name": f"Person {n}", "reviews": REVIEWS} for n in (7, 8)]
    assert rows_of(tmp_path, people) == [{**review, "user_id": n} for n in (7, 8) for review in REVIEWS]


@pytest.mark.parametrize(
    "parts",
    [
        {
            "comments": [
                {"userComment": {"text": "Works well", "starRating": 5}},
                {"developerComment": {"id": 1}},
            ]
        },
        {"answers": [{"type": "text", "text": "Works well for me"}, {"type": "number", "number": 5}]},
        {"snippet": {"text": "Works well", "author": "Ada"}, "replies": {"comments": [{"text": "Yes"}] * 2}},
    ],
)
def test_a_review_whose_words_lie_deeper_is_one_row(tmp_path, parts):
    reviews = [{"authorName": name, "date": "2024-05-03", **parts} for name in ("Ada Lind", "Bo Chen")]
    assert rows_of(tmp_path, {"items": reviews}) == reviews


def test_equal_reviews_of_two_places_or_in_one_list_are_all_read(tmp_path):
    assert len(rows_of(tmp_path, {"Cafe A": REVIEWS, "Cafe B": REVIEWS})) == 4
    assert len(rows_of(tmp_path, {"positive": REVIEWS[:1] * 3, "negative": REVIEWS[1:] * 2})) == 5


def test_a_review_that_every_page_features_is_read_once(tmp_path):
    pages = [{"reviews": [review], "featured": REVIEWS[1:]} for review in REVIEWS]
    assert rows_of(tmp_path, lines(pages)) == REVIEWS


def test_lists_of_reviews_that_are_unlike_are_refused_by_name(tmp_path):
    other = [{"body": "Slow delivery", "stars": 2}]
    with pytest.raises(InputError, match="at 'reviews' and, under other names, at 'shopReviews'"):
        rows_of(tmp_path, {"reviews": REVIEWS, "shopReviews": other})
    with pytest.raises(InputError, match="at 'reviews' and, under other names, at 'data' in line 201"):
        rows_of(tmp_path, lines([{"reviews": REVIEWS}] * 200 + [{"data": other}]))


@pytest.mark.parametrize("count", [1, 200])
def test_pages_among_bare_reviews_are_refused_with_their_line(tmp_path, count):
    page = {"reviews": REVIEWS}
    for values in ([page] * count + REVIEWS, REVIEWS * count + [page]):
        with pytest.raises(InputError, match="under other names, at .* in line"):
            rows_of(tmp_path, lines(values))


@pytest.mark.parametrize("large", [8, 1 << 20])
def test_bare_texts_in_a_list_are_reviews_but_a_reviews_paragraphs_are_not(tmp_path, monkeypatch, large):
    monkeypatch.setattr("mmreview.data.documents._STREAMED_CHARACTERS", large)
    texts = ["Lovely soup.", "Cold food."]
    assert rows_of(tmp_path, texts) == [{"text": text} for text in texts]
    place = {"name": "Cafe", "rating": 4.5, "reviews": texts}
    assert rows_of(tmp_path, place) == [{"text": text, "listing.name": "Cafe"} for text in texts]
    paragraphs = [{"review": texts, "stars": 5}]
    assert rows_of(tmp_path, paragraphs) == paragraphs


@pytest.mark.parametrize("large", [8, 1 << 20])
@pytest.mark.parametrize("key", ["featured", "top_review", "most_helpful_review", "helpful_review"])
def test_one_review_beside_a_list_is_read_with_it_once(tmp_path, monkeypatch, key, large):
    monkeypatch.setattr("mmreview.data.documents._STREAMED_CHARACTERS", large)
    reviews = [{**review, "name": "Ada"} for review in [{"text": "Superb", "rating": 4}, *REVIEWS]]
    for listed in (reviews, reviews[1:]):
        rows = rows_of(tmp_path, {"product": "Lamp", key: reviews[0], "reviews": listed})
        assert rows == [{**review, "product": "Lamp"} for review in reviews]


def test_a_list_wins_over_one_review_with_other_keys_which_is_noted(tmp_path):
    table = table_of(tmp_path, {"highlight": {"body": "Superb", "stars": 4}, "reviews": REVIEWS})
    assert list(table) == REVIEWS
    assert [note.cause for note in table.notes] == ["What it has at 'highlight' was not taken for reviews"]


def test_a_sheets_row_may_end_early(tmp_path):
    assert rows_of(tmp_path, {"values": [["text", "rating"], ["Good"], ["Bad", 1]]}) == [
        {"text": "Good", "rating": None},
        {"text": "Bad", "rating": 1},
    ]


@pytest.mark.parametrize("large", [8, 1 << 20])
def test_reviews_may_be_pairs_of_a_rating_and_a_text(tmp_path, monkeypatch, large):
    monkeypatch.setattr("mmreview.data.documents._STREAMED_CHARACTERS", large)
    assert rows_of(tmp_path, {"reviews": [[5, "Awful"], ["Good", 1]]}) == REVIEWS


def test_a_database_tables_name_is_no_item(tmp_path):
    dump = [{"type": "database", "name": "shop"}, {"type": "table", "name": "wp_notes", "data": REVIEWS}]
    assert rows_of(tmp_path, dump) == REVIEWS


TEXTS = ["Lovely soup, and we'd come again.", "Cold food and a busy waiter."]


@pytest.mark.parametrize(
    ("document", "place"),
    [
        ({"name": "Cafe", "reviews": [["Ada", 5, text] for text in TEXTS]}, "reviews"),
        ({"reviews": {"Kettle": TEXTS, "Lamp": TEXTS[:1]}}, "reviews"),
        ({"KT-100": TEXTS, "LP-031": TEXTS[:1]}, "KT-100"),
        ({"r1": TEXTS[0], "r2": TEXTS[1]}, "r2"),
        ({"sheet": {"values": [["who", "what"], *(["Ada", text] for text in TEXTS)]}}, "sheet"),
    ],
)
def test_texts_in_an_unknown_nesting_are_refused_by_their_place(tmp_path, document, place):
    with pytest.raises(InputError, match=f"several texts in one row, as at '{place}'"):
        rows_of(tmp_path, document)


def test_pages_may_be_lists_in_a_list(tmp_path):
    assert rows_of(tmp_path, [REVIEWS, [], REVIEWS]) == REVIEWS * 2


ERRORS = [
    {"Errors": [{"Message": "Bad key", "Code": "ERROR_KEY"}], "Results": [], "HasErrors": True},
    {"error": {"code": 403, "message": "Bad key", "errors": [{"reason": "forbidden"}]}},
    {"error_message": "Bad key", "html_attributions": [], "status": "REQUEST_DENIED"},
    {"errors": [{"message": "Bad key", "locations": [{"line": 1, "column": 2}]}], "data": {"reviews": None}},
    {"errors": "Bad key"},
    {"message": "Bad key"},
    {"detail": "Bad key"},
    {"codigo": 17, "mensaje": "Bad key"},
    {"detail": [{"loc": ["query"], "msg": "Bad key", "type": "missing"}]},
    {"title": "Forbidden", "status": 403, "detail": "Bad key"},
    {"status": {"code": 401, "message": "Bad key"}},
    {"success": False, "msg": "Bad key", "reviews": []},
    {"statusCode": 403, "body": "Bad key"},
    {"code": 40001, "msg": "Bad key", "data": {}},
    {"ret": ["FAIL_SYS_TOKEN"], "code": 40001, "msg": "Bad key", "data": {}},
]


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("good", [[], REVIEWS, [{"reviews": REVIEWS}]])
def test_an_apis_error_is_quoted_and_is_no_review(tmp_path, error, good):
    with pytest.raises(InputError, match=f"line {len(good) + 1} holds an error .*Bad key"):
        rows_of(tmp_path, lines([*good, error, *good]))


@pytest.mark.parametrize(
    "text", ["<!DOCTYPE html>\n<title>Sign in</title><p>Hello", "<h1>Sign in</h1>", "Sign in", '"Sign in"']
)
def test_a_page_saved_as_json_is_quoted(tmp_path, text):
    with pytest.raises(InputError, match="line 1 .*Sign in"):
        rows_of(tmp_path, text)


@pytest.mark.parametrize(
    "rows",
    [
        [{"text": "Unauthorized"}],
        [{"message": "Error on every start", "star_rating": 1, "status": "failed"}],
        [{"body": "Good", "photo": "a.jpg", "error": "a.jpg does not exist"}],
        [{"comment": "The kettle broke", "status": "failed"}],
        [{"body": "The kettle broke", "status": "denied"}] * 2,
        [{"message": "Lovely"}, {"message": "Broken"}],
        [{"isi": "Supnya enak sekali", "nilai": 5, "lampiran": []}],
        [{"isi": "Enak", "lampiran": []}, {"isi": "Asin", "lampiran": []}],
        [{"left": [0.5, 1], "right": [2, 3], "tags": []}],
        [{"id": 7, "title": "Kettle", "tags": []}],
    ],
)
def test_a_few_real_rows_are_neither_errors_nor_empty_replies(tmp_path, rows):
    assert rows_of(tmp_path, lines(rows)) == rows


def test_an_error_beside_reviews_is_noted(tmp_path):
    table = table_of(tmp_path, {"data": {"reviews": REVIEWS}, "errors": [{"message": "Timed out"}]})
    assert list(table) == REVIEWS
    assert [note.cause for note in table.notes] == ["A reply may lack reviews, as it says 'Timed out'"]


@pytest.mark.parametrize(
    "reply",
    [
        {"title": "Pizza place", "rating": 4.5, "text": "About", "reviews": []},
        {"Results": [], "Errors": [], "HasErrors": False, "Limit": 5},
        {"data": {"shop": {"reviews": {"edges": []}}}},
        {"message": "Nothing was found here", "timestamp": "2025-03-10T10:30:00Z", "data": []},
        {"reviews": [], "topics": [{"keyword": "crust", "mentions": 4}]},
        [{"page": 1, "data": []}, {"page": 2, "data": []}],
        {"name": "Cafe", "rating": 4.4, "reviews": None},
        {"count": 0, "results": None},
        feed({}),
    ],
)
def test_an_empty_reply_says_that_it_has_no_reviews(tmp_path, reply):
    with pytest.raises(InputError, match="it has no reviews"):
        rows_of(tmp_path, reply)


@pytest.mark.slow
def test_a_large_reply_is_streamed(tmp_path):
    review = {"text": "x" * 5000 + "\ud83d😀\\ud83d", "user": 10**20, "rating": 4.5}
    (tmp_path / "a.json").write_text(json.dumps({"reviews": [review] * 3000, "name": "Pie"}))
    expected = {**review, "text": review["text"].replace("\ud83d", ""), "listing.name": "Pie"}
    tracemalloc.start()
    try:
        assert sum(row == expected for row in read_table(tmp_path / "a.json")) == 3000
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_large_reply_may_hold_what_only_python_accepts(tmp_path):
    reviews = [{"text": "x" * 5000, "rating": 1}] * 300 + [{"text": "a\tb", "rating": float("nan")}]
    text = json.dumps({"reviews": reviews}).replace("\\t", "\t")
    assert [row["text"] for row in rows_of(tmp_path, text)] == [review["text"] for review in reviews]
