import html
import re
import socket

import pytest
from gradio_client import Client, handle_file
from PIL import Image

import mmreview
from mmreview.batch.pages import describe_checked
from mmreview.checks.catalog import CHECKS
from mmreview.checks.interface import Finding, Review
from mmreview.checks.results import combine
from mmreview.cli import main
from mmreview.demo.answers import answer
from mmreview.demo.page import chosen_labels, render
from mmreview.demo.server import build_demo
from mmreview.model.matching.presets import PRESETS


def figures(page):
    return re.findall(r"width: ([\d.]+)%", page)


def listed(page):
    return [html.unescape(one) for one in re.findall("<li>(.*?)</li>", page)]


def card(**findings):
    result = combine(1, {name: [one] for name, one in findings.items()}, {})
    return render("verdict", describe_checked(Review("It came on time. It broke.", "Awful"), result, {}), 0.5)


@pytest.mark.models
def test_rotated_and_transparent_uploads_score_like_their_plain_twins(
    serve, tiny_pipeline, examples, tmp_path
):
    plain = Image.open(examples / "burger.png").convert("RGB")
    plain.paste("white", (0, 0, 200, 448))
    plain.save(tmp_path / "plain.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    plain.rotate(90).save(tmp_path / "rotated.webp", lossless=True, exif=exif)
    plain.rotate(90).save(tmp_path / "sideways.png")
    clear = plain.convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 200, 448))
    clear.save(tmp_path / "clear.png")

    client = Client(serve(tiny_pipeline).local_url, verbose=False, analytics_enabled=False)
    scores = {
        path.stem: figures(client.predict("Good", [{"image": handle_file(path)}], "", api_name="/check"))
        for path in tmp_path.iterdir()
    }
    client.close()
    assert scores["rotated"] == scores["clear"] == scores["plain"] != scores["sideways"]


def test_typed_labels_are_never_read_as_a_file(tiny_zero_shot, tmp_path):
    models = mmreview.Models(tiny_zero_shot, cache=False)
    (tmp_path / "labels.txt").write_text("secret\nhidden\n")
    with pytest.raises(mmreview.InputError, match="labels"):
        answer(models, ["Good tea", None], str(tmp_path / "labels.txt"))


@pytest.mark.models
def test_one_visitors_labels_leave_the_next_ones_answer_alone(tiny_zero_shot, examples):
    models = mmreview.Models(tiny_zero_shot, cache=False)
    values = ["Good tea", [(str(examples / "coffee.png"), None)]]
    before = answer(models, values, "")
    assert answer(models, values, "tea, coffee\nbeer, wine") != before
    assert answer(models, values, "") == before


@pytest.mark.parametrize(
    ("values", "message"),
    [(["a" * 10_001, None], "shorten it to 10,000"), (["Good", [("a.png", None)] * 11], "at most 10")],
)
def test_a_review_past_a_limit_is_refused(models, values, message):
    with pytest.raises(mmreview.InputError, match=message):
        answer(models, values, "")


def test_a_port_in_use_is_refused_before_a_model_loads(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["demo", "--model", "/no/such/model", "--port", str(taken.getsockname()[1])]) == 2
    assert "use another --port" in capsys.readouterr().err


@pytest.mark.models
def test_a_model_of_stars_offers_no_example_of_a_wrong_photo(
    tiny_model, tiny_bert, examples, desks, tmp_path
):
    check = mmreview.load_pipeline(tiny_model, device="cpu")
    check.model.config.threshold = 1
    rows = [{"user": "a", "item": "b", "rating": 5, "text": "Good", "image": str(examples / "cake.png")}]
    mmreview.fit_recommender(rows, tmp_path, text_encoder=str(tiny_bert), photo_model=check)
    page = str(build_demo(mmreview.Models(tmp_path, cache=False), desks).get_config_file())
    assert "mm-photos" in page and "Top stars, bad review" in page and "One wrong photo" not in page


def test_a_preset_goes_by_any_letter_case_and_labels_have_one_limit(tiny_pipeline):
    assert chosen_labels(tiny_pipeline, " Products ") == list(PRESETS["products"])
    assert chosen_labels(tiny_pipeline, ", ".join(PRESETS["any"])) == list(PRESETS["any"])
    for typed in ("tea", ",", ",".join(map(str, range(2001)))):
        with pytest.raises(mmreview.InputError, match="from 2 to 2,000 different labels"):
            chosen_labels(tiny_pipeline, typed)


def test_each_check_gives_the_score_that_it_gives_in_an_audit(models, examples):
    cake = str(examples / "cake.png")
    page = answer(models, ["Good cake", [(cake, None)], "1", "Kettle", "Hm", [(cake, None)]], "")
    review = {"text": "Good cake", "image": cake, "rating": 1, "title": "Hm"}
    [row] = mmreview.audit([review | {"item_title": "Kettle", "item_image": cake}], models=models)
    shown = dict(re.findall(r'data-check="(\w+)".*?"figure">([\d.]+)', page, re.DOTALL))
    assert shown == {name: f"{row[f'{name}_conflict']:.2f}" for name in CHECKS}
    assert re.findall(r"Conflict</span> <b>([\d.]+)", page) == [f"{row['conflict']:.2f}"]
    assert set(re.findall(r"left: ([\d.]+)%", page)) == {"50.00"}
    assert " ".join(listed(page) or re.findall("<h2>(.*)</h2>", html.unescape(page))) == row["reason"]


@pytest.mark.parametrize("typed", ["11", "0", "5.5", "-1", "8/10", "80%", "yes", "many"])
def test_stars_beyond_one_to_five_are_refused(models, typed):
    with pytest.raises(mmreview.InputError, match=f'from 1 to 5, not "{typed}"'):
        answer(models, ["Good", None, typed], "")


@pytest.mark.parametrize("typed", ["3", " 3,0 ", "3/5"])
def test_a_long_review_with_three_stars_cannot_be_told_because_of_its_stars(models, typed):
    page = answer(models, ["The kettle boils fast, but its lid is stiff. " * 9, None, typed], "")
    assert re.search("<h2>The rating is 3 out of 5, .* near the middle", page) and "Cannot tell" in page
    assert "Needs a photo" in page and "opinion" not in page and "reliability" not in page


def test_words_alone_are_told_what_each_check_needs(models):
    page = answer(models, ["Good", None], "")
    assert "Nothing in it breaks the rules for a review." in page and page.count("Needs ") == 4


def test_a_platforms_notice_is_named_as_the_reason_why_words_are_lacking(models):
    page = html.unescape(answer(models, ["The media could not be loaded.", None, "5"], ""))
    assert "Needs stars and words" in page and "only markup or a platform's notice" in page


@pytest.mark.parametrize(
    ("views", "shown"),
    [
        ([(None, None), (None, "clothing")], ["unsure", "clothing, unsure which", "unsure"]),
        ([("skirt", "clothing"), (None, None)], ["<b>skirt</b>", "unsure", "<b>skirt</b>"]),
        ([("skirt", "clothing"), ("hat", "clothing")], ["<b>skirt</b>", "<b>hat</b>", "unsure"]),
    ],
)
def test_only_a_sure_opinion_shows_a_label_and_the_fused_one_only_if_none_differs(
    models, examples, monkeypatch, views, shown
):
    def staged(self, reviews, score=mmreview.Models.score):
        results, errors = score(self, reviews)
        for view, (subject, trade) in zip(results[0]["views"], views, strict=True):
            view.update(label=subject or "skirt", score=0.98, uncertainty=0.01, subject=subject, trade=trade)
        results[0].update(label="skirt", score=0.98, reliability=0.98)
        return results, errors

    monkeypatch.setattr(mmreview.Models, "score", staged)
    page = answer(models, ["Good", [(str(examples / "cake.png"), None)]], "")
    assert re.findall(r">(?:Text|Photo|Fused)</span> (.*)</span>", page) == shown
    assert ("reliability is 0.98" in page) == (shown[-1] != "unsure")


@pytest.mark.parametrize(
    ("blamed", "conflict", "marked"),
    [
        ("It broke.", 0.9, ["It broke."]),
        ("Awful", 0.9, ["Awful"]),
        ("It broke.", 0.4, []),
        ("It came on time. It broke.", 0.9, []),
        ("Words that cleaning changed.", 0.9, []),
    ],
)
def test_title_and_text_show_once_and_only_a_flags_sentence_is_marked(blamed, conflict, marked):
    page = card(
        photo=Finding(1, 0.9, 0.1, quote="It came on time."), stars=Finding(1, 0, conflict, quote=blamed)
    )
    assert re.findall("<mark>(.*?)</mark>", page) == marked
    assert [page.count(words) for words in ("Awful", "It came on time.", "It broke.")] == [1, 1, 1]


def test_several_flags_are_a_short_headline_and_a_list_of_text():
    page = card(stars=Finding(1, 0, 0.6, "The <stars>."), reuse=Finding(1, 0, 0.9, "A copy."))
    assert "<h2>2 conflicts were found.</h2>" in page and "<stars>" not in page
    assert listed(page) == ["A copy.", "The <stars>."]


def test_a_flag_is_never_rounded_down_to_the_threshold():
    assert "<b>0.503000</b>" in card(stars=Finding(1, 0, 0.503))
