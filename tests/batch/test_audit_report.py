"""An audit's report, from exports to the page."""

import re
from datetime import date, timedelta

import pytest

from mmreview import audit, forget, read_table
from mmreview.batch.pages import thumbnail
from mmreview.store import decisions
from mmreview.store.audits import places_of
from mmreview.store.database import Store
from mmreview.store.records import Records

pytestmark = pytest.mark.slow

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def report(tmp_path, examples):
    """Audits rows into one store, and gives the page's sections by their ids."""

    def sections(rows, store=tmp_path / "shop.db", **options):
        table = read_table(rows, image_folder=examples)
        audit(table, checks="reuse", store=store, report=tmp_path / "r.html", **options)
        page = (tmp_path / "r.html").read_text(encoding="utf-8")
        assert "<script" not in page
        return dict(re.findall(r'(?s)<section id="(\w+)">(.*?)</section>', page), page=page)

    return sections


def review(user, week, text="Good", item="lamp", **cells):
    return {
        "user": user,
        "item": item,
        "time": str(date(2024, 1, 1) + timedelta(weeks=week)),
        "text": text,
        **cells,
    }


def essay(number):
    return " ".join(f"w{number}x{word}" for word in range(20))


def words(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def images(html):
    return re.findall(r'<figure( class="suspect")?>\s*<img src="([^"]*)"', html)


def test_with_a_store_the_trends_cover_its_past_and_the_page_says_so(report):
    def reviews(week, count, rating):
        cells = {"item": MARKUP, "item_title": "Desk <lamp>", "rating": rating}
        return [review(f"u{week}-{n}", week, **cells) for n in range(count)]

    report([one for week in range(10) for one in reviews(week, 3, "5/5")])
    latest = reviews(10, 40, "1/5")
    found = report(latest)
    assert "This export 40 reviews" in words(found["page"]) and "The whole store 70 reviews" in words(
        found["page"]
    )
    before, _, after = found["page"].partition('id="store"')
    assert (
        all(found[name] in after for name in ("time", "breaks", "stars", "users"))
        and found["items"] in before
    )
    assert "2024-03-11 part 40 1.00 0 0% 2024-03-04 3 5.00 0 0%" in words(found["time"])
    assert "40 reviews in the week from 11 Mar 2024 to 11 Mar 2024, against 27 in the 9 weeks" in words(
        found["breaks"]
    )
    assert (
        "A mean rating of 1.00 in 40 ratings" in words(found["breaks"])
        and "Desk &lt;lamp&gt;" in found["breaks"]
    )

    alone = report(latest, store=None)
    assert "whole store" not in alone["page"] and "2024-03-04" not in alone["time"]
    assert "No item in this export has enough of a past" in alone["breaks"]


def test_an_export_without_times_or_ratings_gets_no_empty_charts(report):
    found = report([{"text": "Good"}])
    assert "No review in the store has a usable time" in found["time"]
    assert not found.keys() & {"breaks", "stars", "users", "items"}
    assert "Rating" not in report([review("ann", 0)])["time"]


def test_an_accounts_flags_add_up_over_the_weeks_unless_they_are_dismissed(report, tmp_path):
    def copies(week):
        return [review(MARKUP, week, essay(2 * week + n), "desk", rating=1) for n in range(2)]

    honest = [review(f"u{n}", 0, essay(n), rating=5) for n in range(150)]
    variants = [review("variants", 1, essay(20), f"size {n}", rating=5) for n in range(5)]
    assert (
        "No account"
        in report([*honest, *variants, review("once", 1, essay(21), rating=5), *copies(1)])["users"]
    )
    latest = [*copies(2), *copies(3), *(review(f"v{n}", 3, rating=5) for n in range(60))]
    found = report(latest)
    assert re.findall("<bdi>(.*)</bdi>", found["users"]) == ["&lt;script&gt;alert(1)&lt;/script&gt;"]
    assert "6 of 6 flagged" in found["users"] and "desk 4 of 4 flagged" in words(found["items"])

    with Store(tmp_path / "shop.db") as store:
        flagged = [one for one in Records(store, places_of(store, None)) if one.result.item == "desk"]
        decisions.add(store, [one.deciding(one.subjects()[0], "dismiss", "mo") for one in flagged])
    found = report(latest)
    assert "No account" in found["users"] and "No listing" in found["items"] and "Dismissed" in found["worst"]
    assert "1 6 6 100% 61%–100% 0 / 6" in words(found["stars"])


def test_each_reused_photo_is_shown_beside_its_original_of_an_earlier_week(report, examples):
    report([review("ann", 0, image=["room.png", "pizza.png"]), review("bob", 0, image=["cake.png"])])
    found = report([review("eve", 1, image=["burger.png", "pizza-copy.jpg", "cake.png"])])
    pizza, copy, cake = (thumbnail(examples / name) for name in ("pizza.png", "pizza-copy.jpg", "cake.png"))
    suspect = ' class="suspect"'
    assert images(found["copies"]) == [("", pizza), (suspect, copy), ("", cake), (suspect, cake)]
    assert images(found["worst"]) == [(suspect, copy), ("", pizza), (suspect, cake), ("", cake)]
    assert "Posted first A review, ann 1 Jan 2024 From the store Row 1, eve" in words(found["copies"])


def test_no_copy_is_called_first_where_that_is_not_known(report):
    found = report([review(user, 0, image="cake.png") for user in ("ann", "bob")])
    assert [bool(suspect) for suspect, _ in images(found["copies"])] == [True, True]
    assert "Posted first" not in found["page"] and ">Original<" not in found["page"]


def test_a_copy_below_a_raised_threshold_is_not_called_first(report):
    rows = [review(user, 0, f"Nice {user}", image="cake.png") for user in ("ann", None, "bob")]
    found = report(rows, thresholds={"reuse": 0.8})
    assert [bool(suspect) for suspect, _ in images(found["copies"])] == [False, True]
    assert "Posted first" not in found["page"]


def test_an_erased_customer_is_not_shown_as_an_original(report, tmp_path, monkeypatch):
    monkeypatch.setenv("MMREVIEW_CACHE", str(tmp_path / "cache"))
    report([review("annabel", 0, image="cake.png")])
    latest = [review(user, 1, image="cake.png") for user in ("bob", "eve")]
    assert "annabel" in report(latest)["copies"]
    forget(store=tmp_path / "shop.db", user="annabel")
    found = report(latest)
    assert "annabel" not in found["page"] and "Posted first" not in found["page"]
    assert [bool(suspect) for suspect, _ in images(found["copies"])] == [True, True]


def test_overlapping_exports_and_edits_are_counted_once(report, monkeypatch):
    monkeypatch.setattr("mmreview.store.timeline._PAGE", 2)
    rows = [review(f"u{n}", n, id=n, rating=5) for n in range(7)]
    report(rows[:5])
    found = report([rows[3] | {"text": "Broke", "rating": 1}, *rows[4:]])
    assert "The whole store 7 reviews" in words(found["page"])
    assert re.findall(r"<td>(\d)</td><td>(\d)</td><td>0</td>", found["stars"]) == [("1", "1"), ("5", "6")]
