"""The manual's weekly loop, with the commands themselves, a real browser and both kinds of database."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import expect

from mmreview import cli, learn, read_table, write_table
from tests.demo.conftest import browser  # noqa: F401
from tests.moderation.browsers import give_name, press, running
from tests.serve.calling import LONG, TOKEN, check
from tests.store.conftest import OWN
from tests.store.test_forgetting import bytes_of


def review(id, user, day, text, **more):
    return {
        "id": id,
        "user": user,
        "item": "pizza",
        "time": f"2024-03-{day:02}",
        "rating": 5,
        "text": text,
    } | more


@contextlib.contextmanager
def serving(store):
    command = [sys.executable, "-m", "mmreview", "serve", "--port=0", "--checks=reuse", f"--store={store}"]
    environment = os.environ | {"MMREVIEW_TOKEN": TOKEN}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().split()[3].removesuffix("/v1/check")
        finally:
            process.kill()


def test_two_weeks_a_posted_review_two_moderators_a_restart_and_an_erasure(
    store,
    browser,  # noqa: F811
    examples,
    tmp_path,
    monkeypatch,
    capsys,
):
    def run(line):
        assert cli.main([*line.split(), "--store", store]) == 0
        return capsys.readouterr().out

    def moderator(address, who):
        (page := pages.enter_context(browser.new_context()).new_page()).goto(address)
        return give_name(page, who)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MMREVIEW_CACHE", "cache")
    shutil.copy(examples / "pizza.png", "mine.png")
    ImageOps.mirror(Image.open("mine.png")).convert("RGB").save("stolen.jpg")
    first = [review("r1", "vera.quist", 1, LONG, image="mine.png"), review("r2", "olga", 2, OWN)]
    second = [first[1], review("r3", "theo", 9, "Tasty!", image="stolen.jpg")]
    write_table(first, "week-01.csv"), write_table(second, "week-02.csv")
    posted = review("r4", "pia", 12, OWN)

    assert "0 flagged" in run("audit week-01.csv -o week-01.xlsx --checks reuse")
    Path("mine.png").unlink()
    assert "1 flagged" in run("audit week-02.csv -o week-02.xlsx --checks reuse --report week-02.html")

    with contextlib.ExitStack() as pages:
        with running("--store", store) as (_, address), serving(store) as url:
            ana = moderator(address, "ana")
            expect(ana.locator("#reason")).to_have_text("The photo is also posted by vera.quist (review r1).")
            expect(ana.locator("#others").get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
            ana.locator("#note").fill("The same plate as vera.quist's.")
            ana.locator("#confirm").click()
            expect(ana.locator("#done")).to_be_visible()

            assert (
                check(url, posted)[0]["reason"] == "The text is repeated word for word by olga (review r2)."
            )
            expect(ana.locator("#review")).to_contain_text("Review r4", timeout=15_000)
            press(moderator(address, "bo"), "d")
            expect(ana.locator("#count")).to_have_text("2 of 2 decided", timeout=15_000)

        # Both were killed.
        with running("--store", store) as (_, address), serving(store) as url:
            assert check(url, posted)[0]["flags"] == ["reuse"]
            ana = moderator(address, "ana")
            expect(ana.locator("#count")).to_have_text("2 of 2 decided")
            ana.locator("#to-record").click()
            ana.get_by_label("Review id").fill("r4")
            ana.get_by_role("button", name="Find").click()
            ana.locator(".matter .row .confirm").click()
            expect(ana.locator(".history li")).to_contain_text(["bo", "ana"])

            assert "week-02.html" in run("forget --user vera.quist")
            assert check(url, review("r5", "una", 13, LONG))[0]["flags"] == []

    assert b"quist" not in bytes_of(store) and learn(store=store).flags.confirmed == 2
    run("moderate --export all.csv")
    rows = {row["id"]: row for row in read_table("all.csv")}
    assert sorted(rows) == ["r2", "r3", "r4", "r5"] and "quist" not in Path("all.csv").read_text()
    assert [(rows[id]["decided_by"], rows[id]["decision"]) for id in ("r3", "r4")] == [("ana", "confirm")] * 2
    assert len(json.loads(rows["r4"]["decision_history"])) == 2
