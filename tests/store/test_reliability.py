"""The summariser and the recommender follow the audit's record."""

import pytest

from mmreview import InputError, Models, Profile, audit, cli, fit_recommender, read_table, summarize_reviews
from mmreview.checks.profile import Adjustment
from mmreview.checks.runner import Runner

pytestmark = pytest.mark.models


@pytest.fixture
def left_out(tiny_bert, tiny_stars):
    """The rows that are not reliable, on which the two must agree."""
    models = Models(text_model=tiny_bert, stars_model=tiny_stars)

    def left_out(**options):
        causes = summarize_reviews("export.csv", models=models, **options).items["k"].left_out
        reviews = fit_recommender("export.csv", models=models, **options).reviews()
        assert sorted(sum(causes.values(), [])) == [
            review["row"] for review in reviews if not review["reliable"]
        ]
        return causes

    return left_out


def test_they_follow_the_findings_and_what_was_typed_without_a_second_audit(
    shop, store, left_out, monkeypatch
):
    shop.audit("flags.xlsx", store=store)
    monkeypatch.setattr(Runner, "judge", lambda *given: pytest.fail("a check ran again"))
    assert left_out(store=store) == {"copied": [1], "shouted": [2, 3]}
    shop.type_in("flags.xlsx", u1="dismiss", u2="dismiss", u4="confirm")
    assert left_out(store=store) == {"shouted": [3], "confirmed by a moderator": [4]}


def test_they_follow_the_audits_profile_unless_they_are_given_another(shop, store, left_out):
    shop.audit(store=store, thresholds={"reuse": 0.95})
    assert left_out(store=store) == {"shouted": [2, 3]}
    assert left_out(store=store, profile=Profile({"shouting": Adjustment(0.9999999)})) == {"copied": [1, 2]}
    assert left_out(store=store) == {"shouted": [2, 3]}


def test_reviews_that_the_store_lacks_are_audited_and_the_others_stay_as_they_were(shop, store, left_out):
    shop.audit("first.csv", shop.rows[:2], store=store, checks="shouting")
    shop.audit("elsewhere.csv")
    assert left_out(store=store) == {"shouted": [2, 3]}


def test_without_a_store_they_leave_out_what_an_audit_flags(shop, left_out, tiny_bert, tiny_stars):
    found = shop.audit(checks=None, text_model=tiny_bert, stars_model=tiny_stars)
    assert sorted(sum(left_out().values(), [])) == [int(row["row"]) for row in found if row["flags"]]


def test_a_profile_is_not_laid_over_other_models_findings(shop, store, left_out, tiny_bert):
    shop.audit(store=store, checks="listing", text_model=tiny_bert)
    profile = Profile({"listing": Adjustment(0.8)}, models={"listing": {"text": "another"}})
    with pytest.raises(InputError, match="another text model"):
        left_out(store=store, profile=profile)


def test_the_commands_take_a_store(shop, store, tiny_bert, tiny_stars):
    audit(shop.rows, "flags.csv", store=store, checks="shouting")
    shop.type_in(u3="dismiss")
    shop.audit("unrelated.csv")
    options = ["--store", store, "--text-model", str(tiny_bert), "--stars-model", str(tiny_stars)]
    assert cli.main(["summarize", "export.csv", "-o", "summary.csv", *options]) == 0
    assert [line["rows"] for line in read_table("summary.csv") if line["kind"] == "left_out"] == ["2"]
    assert cli.main(["recommend", "fit", "export.csv", "-o", "fitted", *options]) == 0
    assert cli.main(["recommend", "ratings", "fitted", "-o", "ratings.csv"]) == 0
    assert [row["reliable_reviews"] for row in read_table("ratings.csv")] == ["4"]


def test_a_confirmed_copy_stays_out_when_its_original_has_gone(shop, left_out):
    shop.audit()
    (
        shop.type_in(column="reuse_decision", u2="confirm"),
        shop.type_in(column="shouting_decision", u2="dismiss"),
    )
    shop.audit(rows=shop.rows[1:])
    assert left_out(store="flags.csv.store") == {"confirmed by a moderator": [1], "shouted": [2]}
