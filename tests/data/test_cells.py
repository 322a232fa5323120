import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest

from mmreview import InputError, read_table, write_table
from mmreview.data.cells import ReviewReader, photo_sources

VIEWS = {"text": "text", "image": "image"}


def here(*names):
    return [str(Path(name).resolve()) for name in names]


def review_of(row, views=VIEWS, **options):
    return ReviewReader(read_table([row], **options), views)(row)


@pytest.mark.parametrize(
    "cell",
    [
        ["a.jpg", None, "b, c.jpg"],
        np.array(["a.jpg", "b, c.jpg"]),
        '["a.jpg", "b, c.jpg"]',
        "['a.jpg', 'b, c.jpg']",
        "['a.jpg'\n 'b, c.jpg']",
        [{"path": "a.jpg", "bytes": None}, {"url": ["b, c.jpg"]}],
        "[{'path': 'a.jpg', 'bytes': None}\n {'url': array(['b, c.jpg'], dtype=object)}]",
        json.dumps([{"small_image_url": "s", "medium_image_url": name} for name in ("a.jpg", "b, c.jpg")]),
    ],
)
def test_each_way_to_list_photos_names_the_same_ones(cell):
    assert photo_sources(cell) == ["a.jpg", "b, c.jpg"]


@pytest.mark.parametrize("pattern", ["{};{}", "{} | {}", "{},{}", "{}\n{}", "[{}, {}]", "{{{},{}}}"])
@pytest.mark.parametrize("names", [["a b.jpg", "c.PNG"], ["http://x.test/w_1,h_2/a.jpg", "https://x.test/b"]])
def test_photos_may_be_listed_without_quotes(pattern, names):
    assert photo_sources(pattern.format(*names)) == names


@pytest.mark.parametrize(
    "cell", [None, float("nan"), "", " ", "[]", [], "NULL", "N/A", {"bytes": None, "path": None}]
)
def test_an_empty_photo_cell_is_a_missing_view(cell):
    assert review_of({"text": "NA", "image": cell}) == {"text": "NA"}


@pytest.mark.parametrize(
    "cell", ["[print('a.jpg')]", "[" * 500 + "]" * 500, [{"id": 3}]], ids=["code", "deep", "record"]
)
def test_a_cell_that_is_no_list_of_photos_is_refused(cell):
    with pytest.raises(InputError, match="image: .*photo"):
        review_of({"text": "a", "image": cell})


def test_photo_bytes_survive_a_csv(tmp_path):
    write_table(
        [{"text": "a", "image": b"\xff\xd8"}, {"text": "a", "image": [{"bytes": b"1"}]}], tmp_path / "a.csv"
    )
    table = read_table(tmp_path / "a.csv")
    assert [ReviewReader(table, VIEWS)(row)["image"] for row in table] == [[b"\xff\xd8"], [b"1"]]


def test_paths_stay_inside_the_image_folder(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    (folder / "link.jpg").symlink_to(tmp_path / "private.jpg")
    outside = [
        "../private.jpg",
        "..\\private.jpg",
        str(tmp_path / "private.jpg"),
        "link.jpg",
        "../photos2/a.jpg",
    ]
    row = {"text": "a", "image": [*outside, "sub\\a.jpg", str(folder / "b.jpg")]}
    review, _ = ReviewReader(read_table([row], image_folder=folder), VIEWS).lenient(row)
    assert all("outside the image folder" in str(photo) for photo in review["image"][:5])
    assert review["image"][5:] == [str(folder / "sub" / "a.jpg"), str(folder / "b.jpg")]


@pytest.mark.parametrize("kind", ["list", "frame", "dataset", "images"])
def test_a_table_in_memory_names_no_photo_outside_the_working_directory(tmp_path, monkeypatch, kind):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    rows = [{"text": "a", "image": path} for path in ("a.jpg", "../a.jpg", str(tmp_path / "a.jpg"))]
    source = {"list": list, "frame": pd.DataFrame}.get(kind, datasets.Dataset.from_list)(rows)
    table = read_table(source.cast_column("image", datasets.Image()) if kind == "images" else source)
    inside, *outside = (ReviewReader(table, VIEWS).lenient(row)[0]["image"][0] for row in table)
    assert inside == str(tmp_path / "work" / "a.jpg")
    assert ["read_table(table, image_folder=" in str(error) for error in outside] == [True, True]


@pytest.mark.parametrize("start", ["/", ".", ".."])
def test_neither_the_root_nor_the_home_is_an_image_folder(tmp_path, monkeypatch, start):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path / start)
    with pytest.raises(InputError, match="outside the image folder"):
        review_of({"text": "a", "image": str(tmp_path / "a.jpg")})


def test_a_dataset_of_a_folders_pictures_keeps_to_that_folder(tmp_path, examples, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)  # It would call another host.
    for name in ("cake", "burger"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        shutil.copy(examples / f"{name}.png", tmp_path / "photos" / name)
    loaded = datasets.load_dataset("imagefolder", data_dir=tmp_path / "photos", cache_dir=tmp_path / "cache")
    table = read_table(loaded["train"].add_column("item_image", [str(tmp_path / "private.png")] * 2))
    reader = ReviewReader(table, {"image": "image", "item_image": "image"})
    for review, _ in map(reader.lenient, table):
        assert Path(review["image"][0]).is_file() and isinstance(review["item_image"][0], InputError)


@pytest.mark.parametrize("url", ["https://photos.test/a.jpg", " HTTP://photos.test/a.jpg", "file:///a.jpg"])
def test_a_url_is_never_passed_on(url):
    with pytest.raises(InputError, match="fetch-photos"):
        review_of({"text": "a", "image": [{"url": url}]})


def test_padding_and_colour_codes_are_not_read_as_text():
    assert review_of({"text": "\x1b[32mToo\xa0salty.\x1b[0m\r\nCold.\x00 ", "image": None}) == {
        "text": "Too salty.\nCold."
    }


@pytest.mark.parametrize("cell", ["[1, 2.5]", "[1.  2.5]", "1,2.5", [1, 2.5], np.array([1, 2.5])])
def test_a_vector_may_be_written_into_a_cell(cell):
    assert review_of({"v": cell}, {"v": "vector"})["v"].tolist() == [1, 2.5]


@pytest.mark.parametrize("cell", ["[1, nan]", "[1. ... 2.]", "[1e99]", [[1], [2]]])
def test_a_faulty_vector_is_refused(cell):
    with pytest.raises(InputError, match="not a vector"):
        review_of({"v": cell}, {"v": "vector"})


@pytest.mark.parametrize("time", ["timestamp", "sort_timestamp"])
def test_amazon_reviews_read_title_and_text_and_one_size_of_each_photo(time):
    sizes = {f"{size}_image_url": f"{size}.jpg" for size in ("small", "medium", "large")}
    row = {
        "rating": 5.0,
        "title": "Hot",
        "text": "Fish &amp; chips<br />Yes",
        "asin": "1",
        "parent_asin": "2",
        "user_id": "U",
        time: 1,
    }
    row["images"] = [{**sizes, "attachment_type": "IMAGE"}, {**sizes, "attachment_type": "VIDEO"}]
    table = read_table([row], format="amazon")
    assert [table.column(name) for name in ("user", "item", "time")] == ["user_id", "parent_asin", time]
    assert review_of(row, format="amazon") == {"text": "Hot\nFish & chips\nYes", "image": here("medium.jpg")}


def test_google_local_reviews_read_the_list_inside_each_record():
    row = {
        "user_id": "1" * 21,
        "gmap_id": "0x1",
        "text": None,
        "pics": [{"url": ["a.jpg"]}, {"url": ["b.jpg"]}],
    }
    assert review_of(row, format="google-local") == {"image": here("a.jpg", "b.jpg")}


def test_yelp_photos_pair_a_caption_with_the_file_of_its_id():
    row = {"photo_id": "-Ab_c", "business_id": "B", "caption": "Tacos", "label": "food"}
    assert review_of(row, format="yelp-photos") == {"text": "Tacos", "image": here("-Ab_c.jpg")}


@pytest.mark.parametrize(
    "photo",
    [
        lambda url: {"urls": {"small": "s.jpg", "original": "o.jpg", "huge": url}, "caption": "See x.jpg!"},
        lambda url: {"thumbnailUrl": "https://x.test/t", "imageUrl": url, "userImage": "https://x.test/u"},
        lambda url: {"sizes": {"100": "s.jpg", "640": url, "4000": "l.jpg"}},
        lambda url: [{"width": 50, "url": "s.jpg"}, {"width": 550, "url": url}],
        lambda url: [{"size": "thumb", "url": "s.jpg"}, {"size": "large", "url": url}],
        lambda url: [url.replace("large", "small"), url],
    ],
)
def test_one_size_of_each_photo_is_taken(photo):
    urls = ["https://x.test/1_large.jpg", "https://x.test/2_large.jpg"]
    assert photo_sources([*map(photo, urls), {"type": "video", "url": "a.mp4"}]) == urls
    assert photo_sources([urls]) == urls


def test_urls_may_be_in_upper_case_or_lack_a_scheme():
    urls = ["HTTP://X.TEST/A.JPG", "HTTPS://X.TEST/B", "//x.test/c"]
    assert photo_sources(", ".join(urls) + ",") == urls


def test_a_texts_accents_are_composed_but_an_id_stays_as_a_saved_recommender_has_it():
    row = {"text": "cre\u0300me", "item": "70.0", "user": "Zoe\u0308"}
    assert review_of(row, None) == {**row, "text": "cr\xe8me"}


def test_every_kind_of_missing_value_is_a_missing_text():
    table = read_table([{"text": value} for value in (pd.NA, pd.NaT, np.float32("nan"), None)])
    assert list(map(ReviewReader(table, {"text": "text"}), table)) == [{}] * 4
