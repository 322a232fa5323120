from mmreview import summarize_reviews
from mmreview.checks.models import Models


def test_only_a_customers_own_photo_of_the_item_is_shown(
    examples, loaded, default_pipeline, monkeypatch, caplog
):
    monkeypatch.setattr(Models, "pipeline", default_pipeline)
    photos = [
        ("Cheeseburger", ["receipt.png", "icecream.png", "burger.png", "missing.png"], None),
        ("Pepperoni pizza", ["pizza.png"], None),
        ("Pepperoni pizza", ["pizza-copy.jpg"], None),
        ("Chocolate cake", ["cake.png"], str(examples / "cake.png")),
    ]
    reviews = [
        {
            "user": f"u{number}",
            "item_title": title,
            "item_image": listed,
            "text": f"A very good {title.lower()}.",
            "image": [str(examples / name) for name in names],
        }
        for number, (title, names, listed) in enumerate(photos)
    ]
    found = summarize_reviews(reviews)
    assert [[(photo.row, photo.index) for photo in item.photos] for item in found.items.values()] == [
        [(1, 2)],
        [],
        [],
    ]
    assert [line["image"] for line in found if line["kind"] == "photo"] == [str(examples / "burger.png")]
    assert "Left out 1 photo that could not be read" in caplog.text
