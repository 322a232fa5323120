"""With `--store`, an export or a posted review is compared with all that came before."""

import contextlib
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sqlalchemy
from PIL import Image, ImageOps

from mmreview import InputError, Models, Profile, Review, audit, cli, learn, read_table, write_table
from mmreview.batch.audit.posting import Posts
from mmreview.checks.catalog import chosen_checks
from mmreview.checks.runner import Runner
from mmreview.store import schema
from mmreview.store.database import Store
from tests.moderation.queues import name, served, step, work_through
from tests.shouting import Shouting
from tests.store.conftest import COPIED, OWN

pytestmark = pytest.mark.slow

VICTIM = {"id": "v", "user": "vera", "item": "k", "text": COPIED}
THIEF = {"id": "t", "user": "theo", "item": "k", "text": COPIED.replace("friday", "monday")}
BYSTANDER = {"id": "b", "user": "bo", "item": "k", "text": OWN}


def week(number, rows, store, **options):
    write_table(rows, f"week{number}.csv")
    return audit(f"week{number}.csv", f"flags{number}.csv", store=store, **{"checks": "reuse"} | options)


def flagged(found):
    return {row["id"]: row["reason"] for row in found if row["flags"]}


def queued(store):
    with Store(store) as opened:
        flags = (
            sqlalchemy.select(schema.reviews.c.content).join(schema.findings).where(schema.findings.c.flagged)
        )
        return sorted(
            content["id"] for (content,) in opened.select(flags.where(~schema.reviews.c.superseded))
        )


def count(store, table=schema.reviews):
    with Store(store) as opened:
        return opened.select(sqlalchemy.select(sqlalchemy.func.count()).select_from(table))[0][0]


def post(store, *reviews, checks="reuse"):
    with Store(store) as opened:
        posts = Posts(opened, Runner(chosen_checks(checks), Models(cache=False)), Profile())
        return [result.reason for result in posts.check([Review(**one) for one in reviews])]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(shop):
    pass


def test_a_text_from_last_week_flags_only_the_copier_however_often_either_is_audited(store):
    expected = {"t": "The text is repeated nearly word for word by vera (review v)."}
    for _ in range(2):
        assert flagged(week(1, [VICTIM, BYSTANDER], store)) == {}
        assert flagged(week(2, [THIEF], store)) == expected
    assert flagged(week(3, [THIEF, BYSTANDER, VICTIM], store)) == expected
    assert queued(store) == ["t"] and count(store) == 3


def test_without_a_store_an_output_compares_nothing_with_its_last_export():
    audit([VICTIM], "flags.csv", checks="reuse")
    assert flagged(audit([THIEF], "flags.csv", checks="reuse")) == {}
    assert flagged(audit([THIEF, VICTIM], "flags.csv", checks="reuse")).keys() == {"t", "v"}
    assert flagged(
        audit([THIEF | {"id": "x", "user": "xi"}], checks="reuse", store="flags.csv.store")
    ).keys() == {"x"}


@pytest.mark.parametrize("cropped", ["the copy", "the original"])
def test_a_photo_is_found_and_shown_after_its_file_has_been_replaced(store, examples, cropped):
    whole = Image.open(examples / "salad.png").convert("RGB")
    first, second = (whole, ImageOps.crop(whole, (30, 10, 5, 35)))[:: 1 if cropped == "the copy" else -1]
    others = [
        {"id": n, "user": n, "image": shutil.copy(examples / f"{n}.png", ".")}
        for n in ("cake", "pizza", "room")
    ]
    first.save("1.jpg")
    week(1, [*others, {"id": "v", "user": "vera", "image": "1.jpg"}], store)
    ImageOps.mirror(second).save("2.jpg", quality=40), Image.new("RGB", (50, 9), "red").save("1.jpg")
    found = week(2, [{"id": "t", "user": "theo", "image": "2.jpg"}], store)
    assert flagged(found) == {"t": "The photo is also posted by vera (review v)."}
    client = served("flags2.csv")
    shown = Image.open(io.BytesIO(client.get(step(client)["card"]["others"][0]["photos"][0]).content))
    assert shown.width / shown.height == pytest.approx(first.width / first.height, rel=0.02)


def test_an_older_export_that_comes_late_puts_a_new_flag_on_an_old_review(store):
    week(1, [THIEF | {"time": "2024-03-09"}, BYSTANDER], store)
    found = week(2, [VICTIM | {"time": "2024-03-01"}], store)
    assert flagged(found) == {} and "new flags on 1 earlier review" in str(found)
    assert [name(screen) for screen in work_through(served("flags2.csv"))] == ["t"]
    assert week(2, [VICTIM | {"time": "2024-03-01"}], store).reopened == 0


def test_a_flag_on_an_old_review_ends_when_times_show_that_it_was_first(store):
    week(1, [THIEF], store), week(2, [VICTIM | {"time": "2024-01-01"}], store)
    assert queued(store) == ["v"]
    week(3, [THIEF | {"time": "2024-02-01"}], store)
    assert queued(store) == ["t"]


def test_a_nameless_review_that_is_edited_is_no_copy_of_its_variant(store):
    rows = [{"id": item, "item": item, "text": COPIED, "time": "2024-01-01"} for item in ("red", "blue")]
    week(1, rows, store), week(2, [rows[0] | {"text": THIEF["text"]}], store)
    assert queued(store) == []


def test_arrival_decides_between_copies_of_one_day(store):
    week(1, [VICTIM | {"time": "2024-03-01"}], store), week(2, [THIEF | {"time": "2024-03-01"}], store)
    assert queued(store) == ["t"]


def test_without_ids_and_names_only_the_time_tells_a_copy_from_the_same_review(store):
    def flags(time):
        return [row["flags"] for row in audit([{"text": COPIED, "time": time}], store=store, checks="reuse")]

    assert flags("2024-03-01") == flags("2024-03-01T23:10") == [None] and count(store) == 1
    assert flags("2024-03-08") == ["reuse"] and count(store) == 2


def test_a_cell_that_a_database_would_refuse_costs_nothing(store):
    row = VICTIM | {"rating": "5\0", "item": "".join(map(str, range(3000))), "user": "\0v" + OWN * 99}
    assert len(audit([row], store=store, checks="reuse")) == count(store) == 1


def test_correcting_a_review_does_not_make_its_author_the_copier(store):
    week(1, [VICTIM], store), week(2, [THIEF], store)
    for _ in range(2):
        assert flagged(week(3, [VICTIM | {"text": f"{COPIED} thanks"}, THIEF], store)).keys() == {"t"}


def test_pasting_into_an_old_review_does_not_make_it_the_original(store):
    old, victim = THIEF | {"time": "2024-01-01"}, VICTIM | {"time": "2024-03-01"}
    week(1, [old | {"text": "fine"}, victim], store)
    for _ in range(2):
        assert flagged(week(2, [old, victim], store)).keys() == {"t"}


def test_a_text_under_many_accounts_names_the_first_and_no_count_that_it_has_not_seen(store):
    week(1, [VICTIM], store)
    spam = [THIEF | {"id": f"s{n}", "user": f"s{n}"} for n in range(60)]
    week(2, spam, store)
    assert "by vera (review v)" in flagged(week(2, spam[:1], store))["s0"]
    [reason] = post(store, VICTIM | {"id": "p", "user": "pia"})
    assert reason.startswith("The text is repeated nearly word for word by vera") and "at least" in reason
    assert "v" not in queued(store) and count(store, schema.filings) <= 2 * 24 * 16


def test_only_what_is_new_or_edited_is_read(store, monkeypatch):
    week(1, [VICTIM, BYSTANDER, THIEF], store, checks="shouting")
    read, real = [], Shouting.read
    monkeypatch.setattr(Shouting, "read", lambda *all: read.extend(one.id for one in all[1]) or real(*all))
    week(
        2,
        [BYSTANDER, THIEF | {"text": "NO"}, {"id": "n", "user": "ned", "text": "new"}],
        store,
        checks="shouting",
    )
    assert read == ["t", "n"]


def test_an_old_review_is_not_queued_just_for_being_recalled(store):
    week(1, [VICTIM | {"text": "Quite Good"}], store, checks="shouting")
    week(2, [THIEF], store, checks="shouting", thresholds={"shouting": 0.1})
    assert queued(store) == []


def test_several_files_give_one_output_with_each_review_once(store, capsys):
    write_table([VICTIM, BYSTANDER, {"id": "e", "user": "eve", "item": "k", "text": "good"}], "a.csv")
    later = [BYSTANDER, THIEF, {"id": "e", "user": "eve", "item": "k", "text": "bad"}]
    write_table(
        [{key.replace("text", "body"): cell for key, cell in row.items()} for row in later], "b.jsonl"
    )
    command = ["audit", "a.csv", "b.jsonl", "-o", "flags.csv", "--checks", "reuse", "--store", store]
    assert cli.main(command) == 0 and "Left out 2 rows" in capsys.readouterr().out
    rows = list(read_table("flags.csv"))
    assert [(row["id"], row["source_file"], row["text"]) for row in rows] == [
        ("v", "a.csv", COPIED),
        ("b", "a.csv", OWN),
        ("t", "b.jsonl", THIEF["text"]),
        ("e", "b.jsonl", "bad"),
    ]
    assert flagged(rows).keys() == {"t"}
    write_table([row | {"decision": "confirm" if row["flags"] else None} for row in rows[::-1]], "flags.csv")
    assert (
        cli.main(command) == 0
        and count(store) == 5
        and learn("flags.csv").flags.confirmed == 1
        and "body" not in rows[0]
    )


@pytest.mark.parametrize("named", [None, "shop.db"])
@pytest.mark.parametrize(
    "files",
    [
        [[VICTIM], [THIEF], [VICTIM | {"text": f"{COPIED} thanks"}]],
        [
            [THIEF | {"time": "2024-01-01", "text": "fine"}, VICTIM | {"time": "2024-02-01"}],
            [THIEF | {"time": "2024-01-01"}],
        ],
    ],
    ids=["the original is corrected", "the copy is pasted into an old review"],
)
def test_an_edit_in_a_later_file_does_not_turn_the_blame_round(named, files):
    for _ in range(2):
        assert flagged(audit(list(map(read_table, files)), "f.csv", store=named, checks="reuse")).keys() == {
            "t"
        }


@pytest.mark.parametrize("image", [{"image": "gone.png"}, {"image": "https://example.com/a.png"}, {}])
def test_a_photo_that_can_no_longer_be_read_keeps_its_flag_and_is_still_known(store, examples, image):
    def rows(*users, **cells):
        return [{"id": user, "user": user, "text": "ok"} | cells for user in users]

    photo = shutil.copy(examples / "cake.png", ".")
    week(1, rows("v", image=photo), store), week(2, rows("t", image=photo), store)
    assert flagged(week(3, rows("v", "t", **image), store)).keys() == {"t"}
    assert "by v (review v)" in flagged(week(4, rows("x", image=photo), store))["x"]


def test_a_photo_in_another_folder_is_no_reason_to_read_again(store, examples):
    for number in (1, 2):
        found = week(number, [VICTIM | {"image": shutil.copy(examples / "cake.png", f"{number}.png")}], store)
    assert found.resumed == 1


def test_an_export_that_numbers_its_rows_afresh_adds_nothing_and_overwrites_nothing(store):
    victim, thief = VICTIM | {"time": "2024-01-01"}, VICTIM | {"user": "theo", "time": "2024-01-02"}
    week(1, [victim | {"id": 1}, thief | {"id": 2}], store)
    found = week(2, [thief | {"id": 1}, thief | {"id": 2, "user": "xi", "time": "2024-02-01"}], store)
    assert flagged(found).keys() == {"1", "2"} and count(store) == 3


def test_correcting_the_user_column_makes_no_review_a_copy_of_itself(store):
    rows = [{"name": "Ana", "email": "ana@example.com", "text": COPIED}]
    for column in ("name", "email"):
        [row] = audit(read_table(rows, columns={"user": column}), store=store, checks="reuse")
    assert row["flags"] is None and count(store) == 1


@pytest.mark.parametrize(
    "weeks",
    [
        [THIEF | {"time": "2024-02-01"}, THIEF | {"id": "p", "user": "pat"}, VICTIM | {"time": "2024-01-01"}],
        [VICTIM | {"time": "2024-01-01"}, THIEF | {"time": "2024-02-01"}, VICTIM | {"time": "2024-03-01"}],
        [VICTIM | {"time": "2024-01-01T10:00"}, THIEF | {"time": "2024-01-01"}],
        [VICTIM | {"user": "004711"}, VICTIM | {"id": "w", "user": "4711", "item": "red"}],
        [VICTIM | {"time": "2024-01-01"}, {"id": "w", "item": "red", "text": COPIED, "time": "2024-01-01"}],
        [VICTIM, {"id": "v", "user": None, "item": "k", "text": f"{COPIED} thanks"}],
    ],
    ids=["an undated copy", "its time moves on", "a time and a day", "zeros", "a variant", "an edit"],
)
def test_the_first_author_is_never_flagged(store, weeks):
    for number, row in enumerate(weeks):
        week(number, [row], store)
    assert set(queued(store)) == {row["id"] for row in weeks} - {"v", "w"}


@pytest.mark.parametrize("stopped", [False, True])
def test_an_export_that_is_being_read_comes_before_what_is_posted_meanwhile(store, stopped):
    def progress(done, total):
        if not done:
            with ThreadPoolExecutor() as pool:
                pool.submit(post, store, THIEF).result()
            if stopped:
                raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        week(1, [VICTIM], store, progress=progress)
    assert flagged(week(1, [VICTIM], store)) == {} and queued(store) == ["t"]


def test_the_latest_words_of_a_posted_review_are_in_the_queue(store):
    honest = THIEF | {"text": OWN}
    week(1, [VICTIM, honest], store)
    for review, expected in ((THIEF, ["t"]), (honest, []), (THIEF, ["t"])):
        post(store, review)
        assert queued(store) == expected
    week(1, [VICTIM, honest], store)
    assert queued(store) == ["t"]


def test_decisions_of_an_outputs_own_store_count_in_a_shared_one(store):
    audit([VICTIM, THIEF], "flags.csv", checks="reuse")
    work_through(served("flags.csv"))
    assert learn("flags.csv", store=store).flags.confirmed == 2 and not work_through(served(store=store))


def test_the_pages_export_has_all_that_its_queue_covers(store):
    week(1, [VICTIM | {"time": "2024-03-01"}], store), post(store, THIEF)
    work_through(client := served("flags1.csv"))
    rows = client.get("/export.json").json()
    assert [(row["time"], row["decision"]) for row in rows] == [
        ("2024-03-01T00:00:00+00:00", None),
        (None, "confirm"),
    ]


def test_a_file_that_no_check_can_read_is_named():
    write_table([VICTIM], "a.csv"), write_table([{"price": 3}], "b.csv")
    with pytest.raises(InputError, match="b.csv can't be checked"):
        audit(["a.csv", "b.csv"])


def test_columns_are_remembered_and_a_change_is_reported(store):
    def row(review, heading, time):
        return {
            "id": review["id"],
            "user": review["user"],
            "comment": "fine",
            heading: review["text"],
            "time": time,
        }

    first = read_table([row(VICTIM, "c7", "25/02/2024")], columns={"text": "c7"})
    assert audit(first, store=store, checks="reuse").column_changes == []
    found = audit([row(THIEF, "c7", "01/02/2024")], store=store, checks="reuse")
    assert (found.column_changes, queued(store)) == ([], ["v"])  # The first of February comes before.
    found = audit([row(BYSTANDER, "c8", "03/03/2024")], store=store, checks="reuse")
    assert "the column for text has changed from 'c7' to 'comment'" in str(found)


def test_a_column_that_was_left_out_stays_out_until_it_is_named(store):
    def changes(**columns):
        return audit(read_table([VICTIM], columns=columns), store=store, checks="reuse").column_changes

    assert changes(user="") == changes() == []
    assert changes(user="user") == ["the table: the column for user has changed from none to 'user'."]


def test_a_sample_is_drawn_only_from_reviews_that_no_sample_has_seen(store):
    def sampled(number, ids, size):
        found = week(number, [{"id": n, "text": "fine"} for n in ids], store, checks="shouting", sample=size)
        return {int(row["id"]) for row in found if str(row["sample"]).lower() == "true"}

    first = sampled(1, range(50), 5)
    assert len(first) == 5 and sampled(1, range(50), 5) == first
    assert first < (more := sampled(1, range(50), 8)) and len(more) == 8
    work_through(served(store=store), verdict="dismiss")
    assert min(new := sampled(2, range(100), 5) - more) >= 50 and len(new) == 5
    assert {int(name(screen)) for screen in work_through(served("flags2.csv"), verdict="dismiss")} == new
    assert learn(store=store).sample.decided == 13


def test_a_small_export_is_read_on_the_shops_scale(store, tiny_bert, tiny_stars):
    options = {
        "checks": "stars",
        "text_model": tiny_bert,
        "stars_model": tiny_stars,
        "thresholds": {"stars": 0.001},
    }
    week(1, [{"id": n, "rating": 6 + n % 5, "text": f"stay {n}"} for n in range(20)], store, **options)
    found = week(
        2,
        [{"id": f"n{n}", "rating": 1 + n % 2, "text": text} for n, text in enumerate("abcd")],
        store,
        **options,
    )
    assert found.scale == (1, 10) and not any("out of 5" in reason for reason in flagged(found).values())


def test_a_posted_review_is_kept_once_and_checked_against_exports_and_other_posts(store):
    week(1, [VICTIM], store)
    expected = "The text is repeated nearly word for word by vera (review v)."
    assert post(store, THIEF, BYSTANDER, THIEF) == [expected, None, expected]
    assert (
        post(store, {"text": OWN}, {"text": OWN})
        == ["The text is repeated word for word by bo (review b)."] * 2
    )
    assert count(store) == 4 and count(store, schema.bases) == 2
    found = week(2, [THIEF | {"title": "Hot"}, BYSTANDER | {"title": "No"}], store)
    assert flagged(found) == {"t": expected} and count(store) == 4


def test_a_review_that_is_posted_again_with_a_photo_is_checked_again(store, examples):
    photo = ((examples / "cake.png").read_bytes(),)
    assert post(store, VICTIM | {"image": photo}, BYSTANDER) == [None, None]
    assert post(store, BYSTANDER | {"image": photo}) != [None] and count(store) == 2
    assert queued(store) == ["b"]


def test_a_review_that_is_posted_while_its_export_is_read_is_stored_once(store):
    def progress(done, total):
        if not done:
            with ThreadPoolExecutor() as pool:
                pool.submit(post, store, VICTIM).result()

    assert flagged(week(1, [VICTIM, BYSTANDER], store, progress=progress)) == {} and count(store) == 2


def test_an_output_names_its_database_without_the_password(postgres):
    url = sqlalchemy.make_url(postgres)
    secret = url.password or "hunter2"
    found = week(1, [VICTIM, THIEF], url.set(password=secret).render_as_string(hide_password=False))
    assert url.database in str(found) and secret not in str(found) + Path("flags1.csv.origin").read_text()


@pytest.mark.models
def test_readings_of_other_models_are_not_mixed(store, tiny_bert, tiny_zero_shot):
    rows = [{"id": n, "item": "k", "item_title": "Kettle", "text": f"it boils {n}"} for n in range(6)]
    week(
        1,
        [row | {"text": str([n, 1.0])} for n, row in enumerate(rows[:3])],
        store,
        checks="listing",
        text_model=tiny_bert,
    )
    assert week(2, rows[3:], store, checks="listing").errors == 0


@pytest.mark.models
def test_a_listing_that_changes_its_product_puts_last_weeks_reviews_in_the_queue(store):
    def reviews(title, texts, start):
        return [
            {"id": start + n, "user": f"u{start + n}", "item": "k", "item_title": title, "text": text}
            for n, text in enumerate(texts)
        ]

    socks = [
        "These wool socks keep my feet warm all winter.",
        "The socks shrank in the wash, and the heel has a hole.",
        "Soft socks that fit inside my hiking boots.",
        "Thick socks, no blisters after a long walk.",
        "The elastic at the ankle is too tight for my feet.",
        "I bought three pairs of these socks for my father.",
    ]
    drills = [
        "The drill goes through concrete, and its battery lasts.",
        "A strong motor, and the chuck holds bits well.",
    ]
    assert flagged(week(1, reviews("Merino wool hiking socks", socks, 0), store, checks="listing")) == {}
    assert (
        week(2, reviews("Merino wool hiking socks", ["Warm socks."], 10), store, checks="listing").reopened
        == 0
    )
    found = week(3, reviews("Cordless hammer drill, 18 V", drills, 20), store, checks="listing")
    assert (
        flagged(found) == {} and found.reopened >= 5 and "of its latest 9 reviews" in found.listings[0].reason
    )


@pytest.mark.parametrize("how", ["audited", "posted"])
def test_new_reviews_cost_no_more_steps_in_a_larger_store(how, monkeypatch, examples):
    """SQLite calls a handler after every so many of its instructions."""
    steps = []

    def rows(start, size):
        return [
            {
                "id": str(n),
                "user": f"u{n // 3}",
                "item": f"i{n // 20}",
                "text": " ".join(f"w{n}x{k}" for k in range(16)),
            }
            for n in range(start, start + size)
        ]

    def work(size):
        audit(rows(0, size), store=f"{size}.db", checks="reuse,shouting")
        steps.clear()
        if how == "posted":
            post(f"{size}.db", *rows(size, 20), checks="reuse,shouting")
        else:
            audit(rows(size, 200), store=f"{size}.db", checks="reuse,shouting")
        return len(steps)

    def counted(connection, _):
        connection.set_progress_handler(lambda: steps.append(1), 100)

    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", counted)
    try:
        assert 0 < work(2000) < 1.2 * work(200)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", counted)
