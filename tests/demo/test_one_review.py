import html
import re
import socket

import pytest
from gradio_client import Client, handle_file
from PIL import Image

import mmreview
from mmreview.cli import main
from mmreview.demo.answers import answer
from mmreview.demo.page import chosen_labels
from mmreview.demo.server import build_demo
from mmreview.model.matching.presets import PRESETS


def figures(page):
    return re.findall(r"width: ([\d.]+)%", page)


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


def test_a_model_of_stars_offers_no_example_of_a_wrong_photo(tiny_model, tiny_bert, examples, tmp_path):
    check = mmreview.load_pipeline(tiny_model, device="cpu")
    check.model.config.threshold = 1
    rows = [{"user": "a", "item": "b", "rating": 5, "text": "Good", "image": str(examples / "cake.png")}]
    mmreview.fit_recommender(rows, tmp_path, text_encoder=str(tiny_bert), photo_model=check)
    page = str(build_demo(mmreview.Models(tmp_path, cache=False)).get_config_file())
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
    assert shown == {
        name: f"{row[f'{name}_conflict']:.2f}" for name in ("photo", "stars", "listing", "reuse")
    }
    assert row["reason"] in html.unescape(page)
