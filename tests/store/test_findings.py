"""A decision is about one finding of one review, and holds until the review is edited or has a new flag."""

import io
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from mmreview import InputError, Profile, audit, learn
from mmreview.checks.profile import Adjustment
from mmreview.store.database import Store
from mmreview.store.decisions import history
from tests.moderation.queues import name, served, step, work_through

pytestmark = pytest.mark.slow

ALL = dict.fromkeys(("u1", "u2", "u3"), "confirm")


def without(rows, *columns):
    return [{key: cell for key, cell in row.items() if key not in columns} for row in rows]


def asked(path="flags.csv"):
    return sorted(map(name, work_through(served(path))))


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("column", ["id", "item", "item_title", "title", "rating", "time"])
@pytest.mark.parametrize("change", ["dropped", "added", "added empty"])
def test_decisions_hold_when_a_column_comes_or_goes(shop, has_id, column, change):
    whole = shop.rows if has_id or column == "id" else without(shop.rows, "id")
    part = without(whole, column)
    first, second = {
        "dropped": (whole, part),
        "added": (part, whole),
        "added empty": (part, [row | {column: None} for row in part]),
    }[change]
    shop.audit(rows=first)
    work_through(served("flags.csv"))
    shop.audit(rows=second[::-1])
    assert shop.decided() == ALL and asked() == []


@pytest.mark.parametrize("edit", [{"text": "TERRIBLE!"}, {"rating": 1}, {"title": "Second thoughts"}])
def test_an_edited_review_is_asked_about_again_in_place_of_its_old_words(shop, store, edit):
    shop.audit(store=store)
    shop.rows[2] |= edit
    shop.audit(store=store)
    assert sorted(map(name, work_through(served(store=store)))) == ["r1", "r2", "r2", "r3"]
    shop.rows[2] |= {"text": "AWFUL"}
    shop.audit(store=store)
    assert asked() == ["r3"]


def test_a_review_with_an_id_stays_itself_under_another_name_or_item(shop):
    shop.audit()
    asked()
    shop.audit(rows=[row | {"user": f"new {row['user']}", "time": "2024-03-02"} for row in shop.rows])
    assert asked() == []
    shop.audit(rows=[row | {"user": f"new {row['user']}", "item": "merged"} for row in shop.rows])
    assert asked() == []


def test_equal_texts_without_ids_keep_their_own_decisions(shop):
    rows = [{"user": user, "text": shop.rows[0]["text"]} for user in "abc"]
    shop.audit(rows=rows)
    shop.type_in(a="dismiss", c="confirm")
    shop.audit(rows=rows[::-1])
    assert shop.decided() == {"a": "dismiss", "c": "confirm"}


def test_a_photo_is_known_by_its_content_once_it_can_be_read(shop, examples):
    def with_photo(cell):
        shop.audit(rows=[shop.rows[2] | {"image": cell}])
        return asked()

    shutil.copy(examples / "cake.png", "a.png"), shutil.copy(examples / "cake.png", "b.png")
    assert [with_photo(cell) for cell in ("https://example.com/a.png", "a.png", "b.png")] == [["r3"], [], []]
    shutil.copy(examples / "pizza.png", "b.png")
    assert with_photo("b.png") == ["r3"]


def test_a_dismissed_review_of_the_sample_is_queued_once_it_is_flagged(shop):
    shop.audit(sample=2)
    assert "r4" in map(name, work_through(served("flags.csv"), verdict="dismiss"))
    shop.audit(rows=[*shop.rows, shop.rows[3] | {"id": "r6", "user": "u6"}], sample=2)
    assert "u4" not in shop.decided() and learn("flags.csv").checks["reuse"].flags.decided == 2
    assert asked() == ["r4", "r6"]


def test_a_new_kind_of_flag_from_the_same_check_is_asked_about(shop, examples):
    shutil.copy(examples / "cake.png", "cake.png")
    shop.rows[0]["image"] = "cake.png"
    shop.audit()
    asked()
    shop.audit(rows=[*shop.rows, {"id": "r6", "user": "u6", "image": "cake.png"}])
    cards = {name(screen): screen["card"] for screen in work_through(served("flags.csv"))}
    assert cards.keys() == {"r1", "r6"} and cards["r1"]["reason"].startswith("The photo is also posted")


def test_each_flag_of_a_review_is_decided_and_counted_by_itself(shop):
    shop.audit()
    work_through(served("flags.csv"), check="reuse")
    work_through(served("flags.csv"), verdict="dismiss")
    learnt = learn("flags.csv")
    assert [learnt.checks[check].precision.estimate for check in ("reuse", "shouting")] == [1, 0]
    assert learnt.precision.estimate == pytest.approx(2 / 3)
    shop.audit()
    cells = [
        shop.decided(column=column)["u2"] for column in ("decision", "reuse_decision", "shouting_decision")
    ]
    assert cells == ["confirm", "confirm", "dismiss"]


def test_one_word_on_two_flags_counts_for_neither_check_until_each_is_decided(shop):
    shop.audit()
    shop.type_in(u2="confirm")
    learnt = learn("flags.csv")
    assert [one.flags.decided for one in learnt.checks.values()] == [0, 0] and learnt.flags.confirmed == 1
    assert "count for no single check" in str(learnt)
    shop.type_in(column="shouting_decision", u2="dismiss")
    shop.type_in(column="reuse_decision", u2="confirm")
    assert [(one.flags.decided, one.flags.confirmed) for one in learn("flags.csv").checks.values()] == [
        (1, 1),
        (1, 0),
    ]


def test_a_decision_keeps_what_it_rested_on(shop):
    shop.audit(thresholds={"shouting": 0.6})
    shop.type_in(u3="dismiss")
    shop.audit()
    with Store("flags.csv.store") as store:
        [entry] = history(store)
    assert (entry.moderator, entry.check_name, entry.verdict) == ("flags.csv", "shouting", "dismiss")
    assert (entry.grounds["reason"], entry.grounds["threshold"]) == ("It is written in capitals.", 0.6)


def test_learning_starts_from_the_profile_that_the_audit_ran_with(shop):
    moves = {"reuse": Adjustment(0.123456789, 0.5), "shouting": Adjustment(0.99), "photo": Adjustment(0.8)}
    shop.audit(rows=shop.rows[2:], profile=Profile(moves, (0, 10)))
    shop.type_in(u3="confirm")
    assert replace(learn("flags.csv").profile, decisions=0) == Profile(moves, (0, 10))


def test_a_profile_holds_for_its_own_models_wherever_they_lie(shop, tiny_bert, tiny_stars, tmp_path):
    import transformers

    options = {"checks": "stars", "text_model": tiny_bert, "thresholds": {"stars": 0.01}}
    shop.audit(rows=[row | {"rating": 5} for row in shop.rows], stars_model=tiny_stars, **options)
    shop.type_in(u1="confirm")
    learn("flags.csv", "profile.json")
    copy = shutil.copytree(tiny_stars, tmp_path / "copy")
    assert (
        len(shop.audit("same.csv", profile="profile.json", stars_model=copy, dtype="bfloat16", **options))
        == 5
    )
    config = transformers.AutoConfig.from_pretrained(copy)
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(copy)
    with pytest.raises(InputError, match="learnt with another stars model"):
        shop.audit("other.csv", profile="profile.json", stars_model=copy, **options)


def test_a_running_queue_sees_a_new_audit_and_still_takes_the_card_that_was_open(shop):
    shop.audit()
    client = served("flags.csv")
    card = step(client, check="reuse")
    shop.audit(rows=[{"id": "new", "user": "u9", "item": "toaster", "text": "BURNT"}])
    assert name(step(client, "confirm", card)) == "new" and "toaster" in client.get("/").text
    shop.audit()
    assert shop.decided() == {"u1": "confirm"}


@pytest.mark.parametrize("ids", [["7", "7", "7"], ["A(1)", "B(2)", "C(3)"], [None] * 3])
def test_the_other_review_is_the_one_that_was_copied(shop, ids):
    texts = [shop.rows[0]["text"], shop.rows[3]["text"], shop.rows[0]["text"] + " thanks"]
    shop.audit(
        rows=[{"id": i, "user": user, "text": text} for i, user, text in zip(ids, "abc", texts, strict=True)]
    )
    cards = [screen["card"] for screen in work_through(served("flags.csv"))]
    assert [[other["text"] for other in card["others"]] for card in cards] == [[texts[2]], [texts[0]]]


def test_a_photo_that_has_no_file_or_has_moved_is_shown(shop, examples, tmp_path):
    def size(client):
        return Image.open(io.BytesIO(client.get(step(client)["card"]["review"]["photos"][0]).content)).size

    photo = Image.open(examples / "cake.png")
    audit([{"text": "LOUD", "image": photo}], "held.parquet", checks="shouting")
    shutil.copy(examples / "cake.png", "cake.png")
    shop.audit(rows=[{"text": "LOUD", "image": "cake.png"}])
    (tmp_path / "moved").mkdir(), shutil.move("cake.png", "moved")
    assert size(served("held.parquet")) == size(served("flags.csv", image_folder="moved")) == photo.size


def test_each_audits_sample_speaks_for_its_own_rows(shop, store):
    for week, size, verdict in (("a", 20, "confirm"), ("b", 980, "dismiss")):
        rows = [{"user": f"{week}{n}", "text": "fine"} for n in range(size)]
        found = shop.audit(f"{week}.jsonl", rows, store=store, sample=20)
        shop.type_in(found.output, **{row["user"]: verdict for row in found if row["sample"]})
    assert learn(store=store).prevalence.estimate == pytest.approx(0.02)
