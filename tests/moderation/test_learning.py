import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from mmreview import InputError, Profile, audit, cli, export_decisions, learn, read_table, write_table
from mmreview.checks.profile import Adjustment
from mmreview.moderation.estimates import count_conflicts
from tests.moderation.audits import decide, flags_of, made_up, reviews

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).parent.parent / "formats"


def wrong(rows, profile):
    return sum((profile.adjustment("stars")(row["stars_conflict"]) > 0.5) != row["real"] for row in rows)


def worst(rows, count):
    return sorted(flags_of(rows), key=lambda row: -row["stars_conflict"])[:count]


def test_a_plain_random_sample_gets_clopper_and_pearsons_interval():
    outcomes = np.full(1000, np.nan)
    outcomes[:40] = np.arange(40) < 30
    share = count_conflicts(outcomes, np.full(1000, 0.9), np.zeros((1000, 0))).share()
    exact = binomtest(30, 40).proportion_ci()
    assert (share.estimate, share.low, share.high) == pytest.approx((0.75, *exact), abs=0.01)


def test_scores_that_predict_the_decisions_narrow_the_interval():
    random = np.random.default_rng(0)
    scores = random.beta(0.3, 0.3, 5000)
    outcomes = np.where(np.arange(5000) < 100, random.random(5000) < scores, np.nan)
    helped, plain = (count_conflicts(outcomes, s, np.zeros((5000, 0))).share() for s in (scores, 0 * scores))
    assert helped.low < scores.mean() < helped.high
    assert helped.high - helped.low < 0.8 * (plain.high - plain.low)


@pytest.mark.parametrize(
    "choose",
    [
        lambda rows: flags_of(rows)[:60],
        lambda rows: worst(rows, 60),
        lambda rows: worst(rows, 80) + flags_of(rows)[:30],
    ],
    ids=["random", "worst", "worst then random"],
)
def test_intervals_hold_the_truth_however_the_flags_were_chosen(choose):
    held = []
    for seed in range(15):
        rows = made_up(seed, 1000, shift=2)
        learnt = learn(decide(rows, choose(rows)))
        real, found = sum(row["real"] for row in rows), sum(row["real"] for row in flags_of(rows))
        truths = found / len(flags_of(rows)), real / len(rows), 1 - found / real
        figures = learnt.precision, learnt.prevalence, learnt.missed
        held.append([one.low <= truth <= one.high for one, truth in zip(figures, truths, strict=True)])
    assert np.sum(held, axis=0).min() >= 14


def test_the_flags_of_one_item_do_not_speak_for_the_others():
    rows = made_up(0)
    for number, row in enumerate(flags_of(rows)):
        row |= {"item": "hijacked" if number < 40 else f"item {number % 9}", "real": number < 40}
    learnt = learn(decide(rows, flags_of(rows)[:40]))
    assert learnt.precision.low < 40 / len(flags_of(rows)) and "in random order" in str(learnt)


def test_without_a_sample_nothing_is_claimed_of_what_was_missed():
    rows = made_up(0, sample=0)
    picked = [row for row in rows if row["real"] and not row["flags"]]
    learnt = learn(decide(rows, flags_of(rows) + picked[:20]))
    assert learnt.prevalence.estimate is learnt.missed.estimate is None and learnt.prevalence.high > 0.9
    assert f"--sample {learnt.needed.sample}" in str(learnt)
    assert learnt.profile.adjustment("stars").threshold >= 0.5


def test_a_table_that_is_decided_throughout_needs_no_sample():
    rows = made_up(0, sample=0)
    assert learn(decide(rows, rows)).prevalence.estimate == pytest.approx(np.mean([r["real"] for r in rows]))


def test_the_decisions_that_it_asks_for_are_enough():
    rows = made_up(1)
    few = learn(decide(rows, flags_of(rows)[:10]))
    assert f"about {few.needed.flags} more" in str(few) and 20 <= few.needed.flags <= 100
    enough = learn(decide(rows, flags_of(rows)[: 10 + few.needed.flags])).precision
    assert enough.high - enough.low < 0.27


@pytest.mark.parametrize(("shift", "left"), [(4, 0.5), (-3, 0.75)])
def test_200_decisions_put_right_a_threshold_that_fits_badly(shift, left):
    rows, fresh = made_up(0, shift=shift), made_up(1, shift=shift)
    profile = learn(decide(rows, flags_of(rows)[:100])).profile
    assert wrong(fresh, profile) < left * wrong(fresh, Profile())


def test_a_threshold_that_fits_stays_and_so_does_one_with_three_decisions_against_it():
    for seed in range(5):
        rows = made_up(seed)
        assert learn(decide(rows, flags_of(rows)[:100])).profile.checks == {}
    rows = made_up(0, sample=0)
    for row in flags_of(rows)[:3]:
        row["decision"] = "dismiss"
    assert learn(rows).profile.checks == {}


def test_the_less_reliable_checks_flags_rank_lower():
    good, poor = made_up(0), made_up(1, check="photo")
    for number, row in enumerate(flags_of(poor)):
        row["real"] = number % 3 > 0
    profile = learn(decide(good + poor, flags_of(good)[:100] + flags_of(poor)[:100])).profile
    assert 0.5 < profile.adjustment("photo")(0.99) < profile.adjustment("stars")(0.95)


def test_learning_again_from_an_audit_with_a_profile_keeps_what_was_learnt():
    rows, moved = made_up(0, shift=3), Adjustment(0.95)
    for row in rows:
        score = round(moved(row["stars_conflict"]), 6)
        row |= {"stars_default_conflict": row["stars_conflict"], "stars_conflict": score}
        row["flags"] = "stars" if score > 0.5 else ""
    assert learn(decide(rows, flags_of(rows)[:100])).profile.checks == {"stars": moved}


@pytest.mark.models
def test_dismissed_flags_are_gone_from_the_next_audit_and_the_profile_holds_no_text(tmp_path, capsys):
    text = "We ordered cake {0} for a birthday, and guest {0} asked us where on earth it had come from."
    export = [{"user": f"u{n}", "status": "live", "text": text.format("")} for n in range(12)]
    rows = [row | {"decision": "dismiss"} for row in audit(export, checks="reuse")]
    assert all(row["flags"] for row in rows)
    paths = [str(tmp_path / name) for name in ("decided.xlsx", "profile.json", "export.csv", "again.csv")]
    write_table(rows, paths[0]), write_table(export, paths[2])
    assert cli.main(["learn", paths[0], "-o", paths[1], "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["precision"] == {"estimate": 0, "low": 0, "high": pytest.approx(0.265, abs=0.02)}
    assert printed["prevalence"].keys() == {"estimate", "low", "high"}
    assert "cake" not in Path(paths[1]).read_text()
    assert cli.main(["audit", paths[2], "-o", paths[3], "--profile", paths[1]]) == 0
    again = list(read_table(paths[3]))
    assert not any(row["flags"] for row in again)
    assert [float(row["reuse_default_conflict"]) for row in again] == [row["conflict"] for row in rows]


def test_a_sheet_that_was_sorted_and_saved_in_german_gives_the_same_result(tmp_path):
    rows = [row | {"decision": "confirm" if row["row"] % 2 else "dismiss"} for row in reviews()]
    rows[6]["decision"] = rows[7]["decision"] = None

    def german(value):
        if isinstance(value, bool):
            return "WAHR" if value else "FALSCH"
        return str(value).replace(".", ",") if isinstance(value, float) else value

    with (tmp_path / "de.csv").open("w", encoding="cp1252", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow([*reviews()[0], "Decision "])
        for row in sorted(rows, key=lambda row: -row["conflict"]):
            writer.writerow(map(german, (row | {"decision": f"{row['decision'] or ''} ".title()}).values()))
    assert learn(tmp_path / "de.csv", encoding="cp1252") == learn(rows)
    assert learn(rows).profile.scale == (1, 10)


def test_rows_that_were_deleted_from_the_sheet_still_count(caplog):
    rows = [row | {"row": number} for number, row in enumerate(made_up(0)[::-1], start=1)]
    decide(rows, flags_of(rows))
    kept = [row for row in rows if "decision" in row]
    assert learn(kept).prevalence.estimate == pytest.approx(learn(rows).prevalence.estimate, abs=0.005)
    assert "rows were deleted" in caplog.text


def test_an_exports_own_column_of_decisions_is_left_alone(tmp_path):
    write_table([{"decision": "published"} | row for row in reviews()], tmp_path / "flags.csv")
    export_decisions(tmp_path / "flags.csv", tmp_path / "out.csv")
    first = next(iter(read_table(tmp_path / "out.csv")))
    assert first["decision"] == "published" and "mmreview_decision" in first


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "Good"}], "not the output of `mmreview audit`"),
        (reviews(), r"no decisions, and needs about \d+"),
        ([reviews()[0] | {"decision": "maybe"}], "row 1 .* 'maybe' must be confirm, dismiss or empty"),
        ([reviews()[0] | {"stars_conflict": "high"}], "stars_conflict is 'high'"),
        ([reviews()[0] | {"stars_conflict": 712345}], "thousands separator"),
    ],
)
def test_a_table_that_can_not_be_learnt_from_is_refused_and_no_profile_is_written(rows, message, tmp_path):
    with pytest.raises(InputError, match=message):
        learn(rows, tmp_path / "profile.json")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text", "not a profile"),
        ('{"checks": {}}', "not a profile"),
        ('{"mmreview_profile": 1, "checks": {"stars": {"threshold": 1}}}', "threshold"),
        ('{"mmreview_profile": 3}', "upgrade"),
    ],
)
def test_a_file_that_is_no_profile_is_refused(content, message, tmp_path):
    (tmp_path / "profile.json").write_text(content)
    with pytest.raises(InputError, match=message):
        Profile.load(tmp_path / "profile.json")


def test_version_1_of_the_profile_the_decisions_and_the_origin_opens(tmp_path):
    folder = shutil.copytree(FORMATS / "moderation-1", tmp_path / "copy")
    assert Profile.load(folder / "profile.json") == Profile({"stars": Adjustment(0.8, 0.5)}, (1, 10), 200)
    assert export_decisions(folder / "flags.csv", folder / "decided.jsonl") == 2
    decided = {row["id"]: row["decision"] for row in read_table(folder / "decided.jsonl") if row["decision"]}
    assert decided == {"r3": "confirm", "r2": "dismiss"}
    assert learn(folder / "flags.csv").profile.scale == (0, 10)
