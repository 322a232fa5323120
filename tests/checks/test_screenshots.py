import io

import pytest
from PIL import Image, ImageDraw

from mmreview import InputError, Models, Review
from mmreview.checks.content.screenshots import read_screenshots

CHAT = ["Hello, where is my order?", "It was sent on Monday.", "I have not got it.", "We will check, sorry."]


@pytest.fixture(scope="module")
def models(default_pipeline):
    return Models(default_pipeline)


def chat():
    picture = Image.new("RGB", (390, 780), "#ece5dd")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 390, 80), "#075e54")
    draw.text((14, 8), "9:41", font_size=14)
    draw.text((14, 40), "<   Seller", font_size=22)
    for line, message in enumerate(CHAT * 2):
        left, top = 12 + 130 * (line % 2), 100 + 74 * line
        draw.rounded_rectangle((left, top, left + 236, top + 54), 10, ("white", "#dcf8c6")[line % 2])
        draw.text((left + 10, top + 16), message, "black", font_size=17)
    draw.rounded_rectangle((10, 720, 380, 768), 24, "white")
    return picture


def blank(colour):
    Image.new("RGB", (300, 400), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def test_screens_documents_and_blanks_are_named_among_other_photos(models, examples):
    pizza, refused = examples / "pizza.png", InputError("refused")
    photos = [
        (pizza, chat()),
        (refused, b"broken", examples / "receipt.png"),
        (blank("black"),),
        (pizza,),
        (),
    ]
    found = read_screenshots([Review(image=some) for some in photos], models)
    assert [[(one.code, one.reason, one.photos) for one in some] for some in found] == [
        [("screenshot", "Photo 2 looks like a screenshot.", (1,))],
        [("screenshot", "Photo 3 looks like a document.", (2,))],
        [("screenshot", "Photo 1 is blank.", (0,))],
        [],
        [],
    ]


def test_a_small_thing_on_a_white_ground_is_no_blank(models, examples):
    picture = Image.new("RGB", (400, 400), "white")
    picture.paste(Image.open(examples / "coffee.png").resize((60, 60)), (170, 170))
    assert read_screenshots([Review(image=(picture,))], models) == [[]]


def test_a_model_without_a_catalogue_finds_only_blanks(tiny_pipeline):
    [[found]] = read_screenshots([Review(image=(chat(), blank("white"), b"broken"))], Models(tiny_pipeline))
    assert (found.reason, found.photos) == ("Photo 2 is blank.", (1,))


def test_reviews_without_a_photo_that_opens_load_no_model(tmp_path):
    reviews = [Review("Good"), Review(image=(InputError("not fetched"),))]
    assert read_screenshots(reviews, Models(tmp_path / "missing")) == [[], []]
