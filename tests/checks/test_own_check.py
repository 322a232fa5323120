"""A user's check is at home wherever the package's own are."""

import json
import urllib.request

import pytest

import mmreview
from mmreview.checks.catalog import CHECKS
from mmreview.demo.answers import answer
from mmreview.demo.visits import Visit
from tests.moderation.queues import served, work_through
from tests.shouting import Shouting

ROWS = [{"text": "NEVER AGAIN"}, {"text": "It was fine."}]


@pytest.mark.models
def test_its_flags_are_reported_moderated_and_learnt_from_where_it_is_not_registered(shouting, tmp_path):
    found = mmreview.audit(ROWS, tmp_path / "flags.csv", sample=1, report=tmp_path / "report.html")
    assert [row["shouting_status"] for row in found] == ["conflictive", "consistent"]
    assert "the capitals with the other letters" in (tmp_path / "report.html").read_text(encoding="utf-8")
    del CHECKS["shouting"]
    cards = [screen["card"] for screen in work_through(served(found.output))]
    assert [card["question"] for card in cards] == ["Does it shout?"] * 2
    assert mmreview.learn(found.output).checks["shouting"].flags.confirmed == 1


def test_the_demo_and_the_server_run_it(shouting, tiny_pipeline, tiny_bert, tiny_stars, examples):
    models = mmreview.Models(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars, cache=False)
    assert "It is written in capitals." in answer(models, ["NEVER AGAIN", None], "")
    assert "Needs more of the review" in answer(models, ["", [(str(examples / "cake.png"), None)]], "")
    assert "the capitals with the other letters" in Visit.of(models, mmreview.read_table(ROWS)).summary()
    with mmreview.launch_server(checks="shouting", port=0, block=False) as server:
        body, headers = json.dumps({"reviews": ROWS}).encode(), {"Content-Type": "application/json"}
        answered = json.load(
            urllib.request.urlopen(urllib.request.Request(f"{server.url}/v1/check", body, headers))
        )
    assert [result["flags"] for result in answered["results"]] == [["shouting"], []]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (Shouting, "give an instance"),
        (type("Odd", (Shouting,), {"name": "My check"})(), "can't name"),
        (
            type("Bare", (mmreview.Check,), {"name": "bare", "read": None, "judge": None})(),
            "must set wording",
        ),
    ],
)
def test_a_check_that_is_not_whole_is_refused(check, message):
    with pytest.raises(mmreview.InputError, match=message):
        mmreview.register_check(check)


@pytest.mark.models
@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ([mmreview.Finding(1, conflict=3)], "conflict of 3"),
        ([mmreview.Finding(0)], "one finding for each"),
        ([mmreview.Finding(1), mmreview.Finding(1)], "one finding for each"),
    ],
)
def test_findings_that_break_the_contract_are_named(shouting, monkeypatch, findings, message):
    monkeypatch.setattr(Shouting, "judge", lambda self, readings: iter(findings))
    with pytest.raises(mmreview.InputError, match=message):
        mmreview.audit(ROWS)
