"""A shop's own rules, and the notes that change no status."""

import json
import time
import unicodedata
import urllib.request

import pytest

import mmreview
from mmreview import InputError, Review, cli
from mmreview.checks.content.patterns import Pattern
from mmreview.checks.policy_file import load_policy
from mmreview.demo.answers import answer
from tests.moderation.queues import served, work_through

RULES = """
[codes]
rival = "note"
[patterns]
rival = ['\\bacme\\b', 'mega ?mart']
cure = 'cured my'
[questions]
cure = "Does it claim a cure?"
"""
ROWS = [
    {"id": "a", "item": "tea", "text": "This tea cured my gout, unlike <b>ACME</b> tea."},
    {"id": "b", "item": "tea", "text": "Better than the tea from Megamart."},
    {"id": "c", "item": "tea", "text": "A mild tea."},
]


@pytest.fixture(scope="module")
def models(tiny_pipeline, tiny_bert, tiny_stars):
    return mmreview.Models(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars, cache=False)


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "policy.toml").write_text(RULES)
    return path


@pytest.fixture
def audit(models):
    return lambda *args, **options: mmreview.audit(*args, models=models, **{"checks": "content"} | options)


def codes(found, check="content"):
    return [row[f"{check}_codes"] or None for row in found]


def post(url, rows):
    body, headers = json.dumps({"reviews": rows}).encode(), {"Content-Type": "application/json"}
    return json.load(urllib.request.urlopen(urllib.request.Request(f"{url}/v1/check", body, headers)))[
        "results"
    ]


def test_a_note_is_listed_counted_and_quoted_but_changes_nothing_else(audit, policy):
    found = audit(ROWS, policy=policy, report="report.html")
    flagged, noted, plain = found
    assert codes(found) == ["cure,rival", "rival", None]
    assert (flagged["flags"], flagged["reason"][-10:]) == ("content", '"cured my"')
    same = ("status", "conflict", "flags", "reason", "content_status", "content_conflict")
    assert [noted[name] for name in same] == [plain[name] for name in same]
    assert plain["status"] == "consistent"
    assert "Flags by code: 1 cure.\nNotes, which change no status: 2 rival." in str(found)
    page = (policy.parent / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in (">Cure<", ">2 rival<", "Noted as rival", "<mark>Megamart</mark>"))


def test_the_column_of_codes_is_text_even_when_it_is_empty(audit, tmp_path):
    import pyarrow.parquet

    audit(ROWS[2:], tmp_path / "flags.parquet")
    assert pyarrow.parquet.read_schema(tmp_path / "flags.parquet").field("content_codes").type == "string"


@pytest.mark.parametrize(("action", "listed"), [("note", "copied-text"), ("nothing", None)])
def test_another_checks_code_can_be_a_note_or_nothing(audit, action, listed):
    text = (
        "The strap broke on day two of my holiday, and the seller never answered any of five messages I sent."
    )
    rows = [{"user": user, "text": text} for user in ("ana", "bo")]
    assert [row["flags"] for row in audit(rows, checks="reuse")] == ["reuse"] * 2
    found = audit(rows, checks="reuse", policy={"codes": {"copied-text": action}})
    assert [(row["conflict"], row["flags"], row.get("reuse_codes")) for row in found] == [
        (0, None, listed)
    ] * 2


def test_the_shops_own_addresses_are_no_contact(audit):
    rows = [{"text": f"Order yours at https://www.{site}/tea today"} for site in ("teashop.com", "rival.com")]
    assert codes(audit(rows)) == ["contact"] * 2
    assert codes(audit(rows, policy={"own": ["teashop.com"]})) == [None, "contact"]


def test_a_site_that_the_store_shows_to_be_the_shops_is_no_contact_a_week_later(audit, store):
    rows = [{"text": "Order yours at https://www.teashop.com/tea today"}]
    audit([{"text": "A mild tea.", "image": "https://img.teashop.com/1.jpg"}], store=store)
    assert (codes(audit(rows)), codes(audit(rows, store=store))) == (["contact"], [None])


@pytest.mark.parametrize("photo", ["https://photos.example/1.jpg", "missing.jpg", b"no photo"])
def test_a_photo_that_cannot_be_read_leaves_the_words_their_answer(audit, policy, photo):
    found = audit([row | {"image": [photo]} for row in ROWS], policy=policy)
    assert [row["content_status"] for row in found] == ["conflictive", "consistent", "consistent"]


def test_a_changed_policy_gives_new_answers_and_decisions_outlast_it(audit, policy, store, caplog):
    def again(**options):
        return audit(ROWS, "flags.csv", store=store, **options)

    again(policy=policy)
    [screen] = work_through(served(policy.parent / "flags.csv"))
    assert screen["card"]["question"] == "Does it claim a cure?"
    decided = [row["decision"] for row in again(policy=policy)]
    policy.write_text(RULES.replace('rival = "note"', 'rival = "nothing"'))
    found = again(policy=policy)
    assert (codes(found), found.resumed) == (["cure", None, None], 3)
    policy.write_text(RULES.replace("cured my", "mild"))
    assert codes(again(policy=policy)) == ["rival", "rival", "cure"]
    assert "--policy" not in caplog.text
    assert codes(again()) == [None] * 3 and "--policy policy.toml" in caplog.text
    policy.write_text(RULES)
    assert decided[0] and [row["decision"] for row in again(policy=policy)] == decided


def test_a_reading_that_outlasts_its_photo_does_not_outlast_its_patterns(audit, policy, examples):
    shown = mmreview.read_table([ROWS[2] | {"image": "cake.png"}], image_folder=examples)
    audit(shown, store="shop.db", policy=policy)
    assert codes(audit(ROWS[2:], store="shop.db", policy={"patterns": {"weak": "mild"}})) == ["weak"]


@pytest.mark.models
def test_the_server_and_summaries_follow_the_stores_policy_unless_given_another(audit, policy, models):
    audit(ROWS[:2], store="shop.db", policy=policy)
    policy.unlink()
    later = [ROWS[0], {"id": "d", "item": "tea", "text": "As good as Acme."}]
    with mmreview.launch_server(
        store="shop.db", checks="content", port=0, block=False, models=models
    ) as server:
        known, new = post(server.url, later)
    assert known["checks"]["content"]["codes"] == ["cure", "rival"]
    assert (new["status"], new["reason"], new["notes"][0]["code"]) == ("consistent", None, "rival")
    assert new["notes"][0]["reason"].endswith('"Acme"')

    summaries = mmreview.summarize_reviews([*ROWS[:2], later[1]], "page.html", store="shop.db", models=models)
    tea = summaries.items["tea"]
    assert (tea.left_out, tea.notes) == ({"cure": [1]}, {"rival": [2, 3]})
    assert "tea: rival, in 2 of 2" in str(summaries)
    assert "on 2 of the 2" in (policy.parent / "page.html").read_text(encoding="utf-8")
    assert [(row["topic"], row["count"]) for row in summaries if row["kind"] == "note"] == [("rival", 2)]

    other = {"patterns": {"rival": "megamart"}}
    tea = mmreview.summarize_reviews(ROWS[:2], store="shop.db", policy=other, models=models).items["tea"]
    assert (tea.left_out, tea.notes) == ({"rival": [2]}, {})
    with mmreview.launch_server(store="shop.db", policy={}, port=0, block=False, models=models) as server:
        assert post(server.url, ROWS[1:2])[0]["checks"]["content"]["codes"] == []


def test_the_recommender_and_the_demo_take_it(policy, models):
    rows = [row | {"user": row["id"], "item": item, "id": None} for row in ROWS for item in ("tea", "pot")]
    fitted = mmreview.fit_recommender(rows, policy=policy, models=models)
    assert [row["reliable"] for row in fitted.reviews()][:2] == [False, False]
    page = answer(models, [ROWS[1]["text"], None], "", load_policy(policy))
    assert "Note: rival" in page and "<mark>Megamart</mark>" in page


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("colour = 1", "colour: there is no such key; use codes, "),
        ("codes = 1", "codes: it must be a table"),
        ('[codes]\nadvrt = "flag"', "codes.advrt: there is no such code; use advert, "),
        ('[codes]\nadvert = "off"', 'codes.advert: \'off\' is no action; use "flag", "note" or "nothing"'),
        ("[codes]\nadvert = [false]", "codes.advert: [False] is no action"),
        ('[codes]\nown = ["shop.com"]', "put `own` above the first heading"),
        ("[patterns]\nown = ['shop.com']", "put `own` above the first heading"),
        ("[codes]\nadvert = “note”", "curly quotes"),
        ('[codes]\nadvert = "note”\n', "curly quotes"),
        ("[codes]\nadvert = note", "put the text in quotes"),
        ('[codes]\nadvert\xa0= "note"', "no-break spaces"),
        ('[codes]\nadvert = "note"'.encode("utf-16-le"), "save the file in UTF-8"),
        ("[patterns]\nrückgabe = 'a'", "such letters in quotes"),
        ("[patterns]\nx = 'don't buy'", "three single quotes"),
        ('[[models]]\nmodel = "C:\\Users"', "a path in single quotes"),
        ('own = ["our shop"]', "own: 'our shop' is no site"),
        ("[questions]\nadvert = 1", "questions.advert: it must be a question"),
        ("[patterns]\nx = 1", "patterns.x: it must be a text"),
        ("[patterns]\nx = []", "patterns.x: it has no pattern"),
        ("[patterns]\nx = '(a'", 'patterns.x: "(a" is no regular expression'),
        ("[patterns]\nx = 'a|'", "matches an empty text"),
        ("[patterns]\nx = '\\b'", "matches an empty text"),
        ('[patterns]\nx = "\\bacme"', "patterns.x: in double quotes"),
        ('[patterns]\nx = "\\d+"', 'it is not TOML at `x = "\\d+"`'),
        ("[patterns]\nx = '((a{999}){999}){999}'", "repeats too much"),
        (f"[patterns]\nx = '{'(' * 30}a{')+' * 30}'", "repeats too much"),
        (f"[patterns]\nx = '{'(' * 2000}a{')' * 2000}'", "patterns.x: "),
        ("[patterns]\n'a,b' = 'a'", "patterns.a,b: 'a,b' can't be a code"),
        ("[patterns]\npraise = 'a'", "'praise' is a code of the stars check"),
        ("[models]\nmodel = 'rule'", "models: it must be tables, each headed [[models]]"),
        ("[[models]]\npath = 'rule'", "models[1]: path: there is no such key"),
        ("[[models]]\nmodel = 'rule'", "models[1]: "),
        ("[patterns]\nx = 'café'".encode("cp1252"), "not in UTF-8"),
        ("#" * 200_000, "at most 100,000 bytes"),
        ("a = " + "[" * 50_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_policy_gets_one_line_and_nothing_is_written(policy, capsys, examples, content, message):
    policy.write_bytes(content if isinstance(content, bytes) else content.encode())
    command = ["audit", str(examples / "export.csv"), "-o", "flags.csv", "--store", "shop.db"]
    assert cli.main([*command, "--policy", "policy.toml"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "policy.toml: " in line and message in line
    assert list(policy.parent.iterdir()) == [policy]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_policy_is_read_as_windows_saves_it(policy, encoding):
    plain = load_policy(policy)
    policy.write_text(RULES, encoding=encoding, newline="\r\n")
    assert load_policy(policy) == plain


@pytest.mark.parametrize(("source", "text"), [(r"\bhoàn tiền\b", "HOÀN TIỀN!"), (r"\bяд\b", "Это ЯД")])
@pytest.mark.parametrize("forms", [("NFC", "NFD"), ("NFD", "NFC")])
def test_patterns_ignore_case_and_the_form_of_accents_in_any_script(source, text, forms):
    source, text = map(unicodedata.normalize, forms, (source, text))
    assert Pattern("x", source).finding(Review(text))
    assert not Pattern("x", source).finding(Review(text.replace(" ", " з").replace("!", "g")))


@pytest.mark.slow
def test_a_runaway_pattern_costs_its_rows_a_moment_and_none_of_their_other_findings(audit):
    rows = [{"text": f"{'a' * 60}! {number} acme"} for number in range(200)] + [{"text": "aab"}]
    start = time.process_time()
    found = list(audit(rows, policy={"patterns": {"slow": "^(a|aa)+b", "rival": "acme"}}))
    assert time.process_time() - start < 20
    assert codes(found) == ["rival"] * 200 + ["slow"]
    assert found[0]["error"].startswith("patterns.slow: ") and not found[-1]["error"]


def test_a_missing_policy_is_named():
    with pytest.raises(InputError, match="there is no policy nowhere"):
        mmreview.audit(ROWS, policy="nowhere.toml")


@pytest.mark.parametrize("gap", [" +", r"(\s|-)+", r"(?:[ -]\w*)+ ?"])
def test_a_pattern_may_list_many_phrases_with_repeats(gap):
    pattern = Pattern("gift", "|".join(f"free{gap}gift{number}" for number in range(40)))
    assert pattern.finding(Review("A free  gift7.")).quote == "free  gift7"
