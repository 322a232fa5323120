import io
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from mmreview import InputError, audit, cli, learn, moderate, read_table, write_table
from tests.moderation.audits import reviews
from tests.moderation.queues import name, served, step, work_through

pytestmark = pytest.mark.slow


def test_flags_come_worst_first_with_the_sample_among_them_in_the_same_form(flags):
    screens = {name(screen): screen["card"] for screen in work_through(served(flags))}
    assert [one for one in screens if one not in ("r2", "r5")] == ["r3", "r4", "r1", "r6"]
    assert len(screens) == 6 and set(list(screens)[-2:]) != {"r2", "r5"}
    assert screens["r5"]["question"] == screens["r1"]["question"] and screens["r5"]["reason"]
    assert "sample" not in str(screens) and "flag" not in str(screens)


def test_a_long_queue_has_a_random_flag_in_every_fourth_place(tmp_path):
    rows = [reviews()[0] | {"id": n, "stars_conflict": 1 - n / 1000, "row": n + 1} for n in range(300)]
    write_table(rows, tmp_path / "flags.csv")
    client, ranks = served(tmp_path / "flags.csv"), []
    screen = step(client)
    for _ in range(16):
        ranks.append(int(name(screen)))
        screen = step(client, "skip", screen)
    assert sum(ranks[3::4]) > 200
    del ranks[3::4]
    assert ranks == sorted(set(ranks)) and ranks[-1] < 16


def test_the_queue_is_filtered_by_check_and_item(flags):
    assert sorted(map(name, work_through(served(flags), check="stars", item="kettle"))) == ["r1", "r5"]


def test_a_skipped_review_comes_last(flags):
    client = served(flags)
    step(client, "skip", step(client))
    assert name(work_through(client)[-1]) == "r3"


def test_new_flags_do_not_draw_the_random_places_again(tmp_path):
    rows = [reviews()[0] | {"id": n, "stars_conflict": 1 - n / 1000, "row": n + 1} for n in range(216)]
    write_table(rows[:200], tmp_path / "flags.csv")
    client, ranks = served(tmp_path / "flags.csv"), []
    for more in range(16):
        write_table(rows[: 201 + more], tmp_path / "flags.csv")
        ranks.append(int(name(screen := step(client))))
        step(client, "confirm", screen)
    assert screen["total"] == 216 and sum(rank < 16 for rank in ranks) >= 11


def test_moderators_get_different_cards_until_there_is_only_one(flags):
    client = served(flags)
    ana, bo = step(client), step(client, who="bo")
    assert name(ana) != name(bo) and ana["company"] == bo["company"] == []
    assert step(client, check="reuse", item="kettle")["company"] == []
    assert step(client, who="bo", check="reuse", item="kettle")["company"] == ["ana"]


def test_a_card_that_nobody_has_open_any_more_is_given_out_again(flags, monkeypatch):
    monkeypatch.setattr("mmreview.moderation.turns._SECONDS_HELD", 0)
    client = served(flags)
    assert name(step(client)) == name(bo := step(client, who="bo")) and bo["company"] == []


def test_no_decision_is_lost_among_several_servers_on_one_file(tmp_path):
    write_table(
        [reviews()[0] | {"text": f"Text {n}", "row": n + 1} for n in range(40)], tmp_path / "flags.csv"
    )
    clients = [served(tmp_path / "flags.csv") for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work_through, clients * 2, "abcd"))
    assert learn(tmp_path / "flags.csv").flags.confirmed == 40


def test_decisions_follow_their_reviews_when_the_file_is_sorted_or_replaced(flags):
    client = served(flags)
    step(client, "confirm", step(client))
    write_table(reviews()[::-1], flags)
    exported = flags.with_name("decided.parquet")
    assert cli.main(["moderate", str(flags), "--export", str(exported)]) == 0
    assert [row["id"] for row in read_table(exported) if row["decision"]] == ["r3"]
    write_table([row | {"text": "Next week's"} for row in reviews()], flags)
    with pytest.raises(InputError, match="no decisions"):
        learn(flags)


def test_the_export_can_be_learnt_from_and_moderated_further(flags):
    client = served(flags)
    step(client, "dismiss", step(client))
    sheet = flags.with_name("sheet.xlsx")
    sheet.write_bytes(client.get("/export.xlsx").content)
    assert learn(sheet) == learn(flags) and next(iter(read_table(sheet)))["conflict"] == 0.7
    assert len(work_through(served(sheet))) == 5


def test_photos_and_listings_are_found_where_the_audit_found_them(tmp_path, examples):
    shop = tmp_path / "before" / "shop"
    shop.mkdir(parents=True)
    shutil.copy(examples / "cake.png", shop)
    write_table([{"who": who, "item": "7", "image": "cake.png"} for who in "ab"], shop / "export.csv")
    write_table([{"item": "7", "item_title": "A cake", "item_image": "cake.png"}], shop / "items.csv")
    export = read_table(shop / "export.csv", columns={"user": "who"})
    audit(export, shop.parent / "out" / "flags.csv", items=shop / "items.csv", checks="reuse", sample=2)
    client = served(shop.parent.rename(tmp_path / "moved") / "out" / "flags.csv")
    review = step(client)["card"]["review"]
    assert review["item_title"] == "A cake" and review["facts"][1] in ("by a", "by b")
    for address in (review["photos"][0], review["item_photos"][0]):
        assert (
            Image.open(io.BytesIO(client.get(address).content)).size == Image.open(examples / "cake.png").size
        )


def test_a_photo_outside_the_image_folder_is_not_served(tmp_path, examples):
    write_table([reviews()[0] | {"image": str(examples / "cake.png")}], tmp_path / "flags.csv")
    client = served(tmp_path / "flags.csv")
    assert "outside the image folder" in client.get(step(client)["card"]["review"]["photos"][0]).text


def test_mistakes_are_named_before_anything_is_served(flags):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(InputError, match="in use.*another --port"),
    ):
        moderate(flags, port=taken.getsockname()[1])
    for kind in ("decisions", "store"):
        (damaged := flags.with_name(f"flags.csv.{kind}")).write_text("no database, but long enough to be one")
        with pytest.raises(InputError, match=f"{kind}, which keeps the decisions"):
            served(flags)
        damaged.unlink()


def test_a_queue_starts_without_flags_and_follows_what_comes(flags):
    write_table(reviews()[6:], flags)
    client = served(flags)
    before = step(client)
    assert (before["card"], before["total"]) == (None, 0) and "kettle" not in client.get("/choices").text
    write_table(reviews(), flags)
    after = step(client)
    assert after["total"] == 6 and after["choices"] != before["choices"]
    assert "A kettle (3)" in client.get("/choices").text
