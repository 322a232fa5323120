"""`recipes/evaluation_folder` converts made-up files in the originals' layouts for the other recipes."""

import gzip
import json
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

RECIPES = Path(__file__).parents[1] / "recipes"
RECIPE = RECIPES / "evaluation_folder"
LANGUAGES = ("English", "German", "Turkish", "Chinese", "Russian")

FASHION = """\
,Clothing ID,Age,Title,Review Text,Rating,Recommended IND,Positive Feedback Count,Division Name,Department Name,Class Name
0,7,30,,"Warm, and light",5,1,0,General,Jackets,Outerwear
1,8,41,Left out,Its number divides by four,3,1,0,General,Tops,Knits
2,9,52,Too short,,2,0,1,General,Bottoms,Skirts
"""  # noqa: E501
HOTELS = "Language,City Name,Hotel Name,Upside_Review,Downside_Review,Review_Score,Sentiment\n"
MARKETPLACE = "review_id,tanggal,username,review,clean_text,nama_produk,rating,sentiment\n"
PERFUME = """\
category,source_url,product_id,rating,review_text,title,author,submission_time
new,https://x.test/product/wet-slate-P501198?skuId=1,P501198,2,Gone by noon.,,ada,2025-03-01T10:00:00Z
new,https://x.test/product/wet-slate-P501198?skuId=1,P501198,5,Lasts.,Good,ada,2025-01-01T10:00:00Z
top,https://x.test/product/wet-slate-P501198?skuId=1,P501198,5,Lasts.,Good,ada,2025-01-01T10:00:00Z
new,https://x.test/product/dry-fern-P1?skuId=2,P1,4,Left out.,,bo,2025-01-15T10:00:00Z
new,https://x.test/product/wet-slate-P501198?skuId=1,P501198,4,Fresh.,,,2025-02-01T10:00:00Z
new,https://x.test/product/wet-slate-P501198?skuId=1,P501198,3,Sweet.,,,2025-02-02T10:00:00Z
"""
SPAM = "Rating,Comment,Label,SpamLabel\n"
TAGGED = """\
Fine\tO\tNIL
leek\tT-POS\tFOOD#QUALITY
soup\tT-POS\tFOOD#QUALITY
,\tO\tNIL
slow\tO\tNIL
waiter\tT-NEG\tSERVICE#GENERAL
.\tO\tNIL

"\tO\tNIL
Meh\tO\tNIL

"""
LAPTOP = """<sentence id="1"><text>The hinge is so-so.</text><aspectTerms>
<aspectTerm term="hinge" polarity="conflict" from="4" to="9"/></aspectTerms></sentence>"""
PATENTS = """\
label,application_type_abstract,publication_title_claims
B,utility   ladder that  folds ,Folding  ladder
"G,H",utility  clock with  radio ,Clock
"""


def cebab(text, rating, votes, original=True):
    about = {"opentable_metadata": {"rating_overall": rating}}
    return {"is_original": original, "description": text, "review_label_distribution": votes} | about


def amazon(user, item, **words):
    return json.dumps(
        {"reviewerID": user, "asin": item, "overall": 4.0, "unixReviewTime": 1400000000} | words
    )


def made_up_files():
    yield "fashion/Womens Clothing E-Commerce Reviews.csv", FASHION
    reviews = [cebab("A joy.", 1, {"5": 3, "4": 1, "3": 1}), cebab("An edit.", 1, {"1": 5}, original=False)]
    yield "restaurants/v1/train_inclusive.json", json.dumps(reviews)
    yield "restaurants/v1/dev.json", json.dumps([cebab("Decent.", 4, {"2": 1, "3": 2, "4": 2})])
    yield "restaurants/v1/test.json", "[]"
    for name in LANGUAGES:
        rows = f"{name},Rome,Inn,{name} view,,9,POS\n{name},Rome,Inn,,,5,NEG\n"
        yield f"hotels/data/real_reviews/real_{name}.csv", HOTELS + rows
        yield f"hotels/data/counts/real_{name}.csv", "another,layout\n"
    yield "marketplace/clean_train_data.csv", MARKETPLACE + "1,,Sari,Halus,,Kaos,5,\n2,,Budi,Pas,,Rok,4,\n"
    yield "marketplace/clean_test_data.csv", MARKETPLACE + "3,,Dewi,Sobek,,Topi,1,\n"
    yield "perfume/sephora_reviews.csv", PERFUME
    yield "spam/train.csv", SPAM + "5,áo đẹp,0,0\n5,một,1,1\n4,hai,1,2\n"
    yield "spam/dev.csv", SPAM + "5,qwrt,1,3\n"
    yield (
        "adverts/SMSSpamCollection",
        'ham\t"See you\nspam\tWin £5 "now \nspam\tWin £5 "now\nspam\tFree tones\n',
    )
    lines = [amazon("ZZ", "0012", summary="Capo", reviewText="Grips."), amazon("AA", "0013", summary="Pick")]
    yield "instruments/reviews_Musical_Instruments_5.json.gz", gzip.compress("\n".join(lines).encode())
    yield "films/ml-latest-small/movies.csv", "movieId,title,genres\n1,Tide (1999),Drama|War\n2,Ebb,Comedy\n"
    yield "films/ml-latest-small/ratings.csv", "userId,movieId,rating,timestamp\n1,1,4.5,99\n1,2,3.0,98\n"
    yield "aspects/Laptop_Train_v2.xml", f"<sentences>{LAPTOP * 5}</sentences>"
    for code in ("en", "es", "ru"):
        yield from ((f"aspects/data/rest/gold-{code}-{part}.txt", TAGGED) for part in ("train", "dev"))
    yield from ((f"patents/{part}.csv", PATENTS) for part in ("train", "val", "test"))
    yield "features/data/handwritten.mat", b"MATLAB"


@pytest.fixture
def originals(tmp_path):
    folder = tmp_path / "originals"
    for name, content in made_up_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "films" / "posters").mkdir()
    Image.new("RGB", (400, 600), "teal").save(folder / "films" / "posters" / "1.jpg")
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives the exit status, each set's line by its path, and the errors."""
    monkeypatch.syspath_prepend(RECIPES)
    monkeypatch.syspath_prepend(RECIPE)

    def run(originals, data=tmp_path / "data"):
        monkeypatch.setattr(sys, "argv", ["recipe", str(originals), str(data)])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(str(RECIPE / "__main__.py"), run_name="__main__")
        printed = capsys.readouterr()
        return stop.value.code, {line.split()[1][:-1]: line for line in printed.out.splitlines()}, printed.err

    return run


@pytest.fixture
def built(run, originals, tmp_path):
    status, _, errors = run(originals)
    assert (status, errors) == (0, "")
    return tmp_path / "data"


def columns(file):
    return pd.read_csv(file, keep_default_na=False, dtype={"item": str}).to_dict("list")


def test_the_real_exports_are_read_as_the_other_recipes_read_them(built):
    def real(name):
        rows = import_module("exports").real(built, name)
        assert list(rows.pop("id")) == list(range(len(rows))) and set(rows.split) <= {"tune", "test"}
        return rows

    assert real("fashion").drop(columns="split").to_dict("list") == {
        "item": [7, 9],
        "item_category": ["Outerwear", "Skirts"],
        "rating": [5, 2],
        "title": ["", "Too short"],
        "text": ["Warm, and light", ""],
    }
    assert real("restaurants")[["rating", "text", "against"]].values.tolist() == [
        [1, "A joy.", 4],
        [4, "Decent.", 1],
    ]
    assert real("hotels").to_dict("list") == {
        "language": (order := ["Turkish", "English", "German", "Chinese", "Russian"]),
        "item_title": ["Inn"] * 5,
        "rating": [9] * 5,
        "pros": [f"{name} view" for name in order],
        "cons": [""] * 5,
        "split": ["tune", "test", "tune", "test", "tune"],
    }
    assert real("marketplace").drop(columns="split").to_dict("list") == {
        "item_title": ["Topi", "Kaos"],
        "rating": [1, 5],
        "text": ["Sobek", "Halus"],
    }
    assert real("spam").to_dict("list") == {
        "rating": [5, 5, 4, 5],
        "text": ["áo đẹp", "một", "hai", "qwrt"],
        "label": ["review", "fake", "brand only", "non-review"],
        "split": ["tune", "tune", "tune", "test"],
    }
    assert list(real("adverts").text) == ['Win £5 "now', "Free tones"]


def test_perfume_reviews_are_in_order_of_time_and_their_authors_numbered(built):
    rows = columns(built / "real" / "perfume.csv.gz")
    assert list(rows) == ["id", "user", "item", "item_title", "time", "rating", "title", "text"]
    assert rows["text"] == ["Lasts.", "Fresh.", "Sweet.", "Gone by noon."]
    assert rows["user"] == ["u0", "u2", "u3", "u0"] and set(rows["item_title"]) == {"wet slate"}


def test_instruments_keep_their_items_leading_zeros_and_times(built):
    assert columns(built / "instruments" / "reviews.csv.gz") == {
        "user": ["u0000", "u0001"],
        "item": ["0012", "0013"],
        "rating": [4, 4],
        "time": [1400000000] * 2,
        "title": ["Capo", "Pick"],
        "text": ["Grips.", ""],
    }


def test_only_films_with_a_poster_are_kept(built):
    assert columns(built / "films" / "items.csv") == {
        "item": ["1"],
        "item_title": ["Tide (1999)"],
        "item_category": ["Drama|War"],
        "item_image": ["photos/1.jpg"],
    }
    assert columns(built / "films" / "ratings.csv.gz") == {
        "user": [1],
        "item": ["1"],
        "rating": [4.5],
        "time": [99],
    }
    with Image.open(built / "films" / "photos" / "1.jpg") as poster:
        assert poster.size == (133, 200)


def test_aspects_have_whole_targets_with_a_category_and_a_side(built):
    rows = columns(built / "aspects" / "sentences.csv.gz")
    assert list(rows) == ["id", "language", "text", "opinions", "split", "trade"]
    assert rows["text"][:2] == ["Fine leek soup, slow waiter.", '" Meh']
    assert [json.loads(rows["opinions"][place]) for place in (0, 1, -1)] == [
        [["leek soup", "food#quality", "praise"], ["waiter", "service#general", "complaint"]],
        [],
        [["hinge", "", "neutral"]],
    ]
    assert rows["language"] == ["en", "en", "es", "es", "ru", "ru"] * 2 + ["en"] * 5
    assert rows["split"] == ["tune"] * 6 + ["test"] * 6 + ["tune"] * 4 + ["test"]
    assert rows["trade"] == ["restaurants"] * 12 + ["laptops"] * 5


def test_patents_have_one_section_and_benchmarks_are_copied(built):
    assert columns(built / "patents" / "patents.csv") == {
        "title": ["Folding ladder"] * 3,
        "abstract": ["ladder that folds"] * 3,
        "section": ["B"] * 3,
        "split": ["train", "val", "test"],
    }
    assert [file.read_bytes() for file in (built / "features").iterdir()] == [b"MATLAB"]


def test_without_originals_it_says_what_to_get_and_what_cannot_be_rebuilt(run, tmp_path):
    status, lines, _ = run(tmp_path / "none")
    assert status == 0 and not (tmp_path / "data").exists()
    assert {line.split()[0] for line in lines.values()} == {"missing", "cannot"}
    wanted = f"put sephora_reviews.csv in {tmp_path / 'none' / 'perfume'}, from commit 3ea6984 of https://"
    assert wanted in lines["real/perfume.csv.gz"] and "model-labelled" in lines["dishes/"]


def test_a_second_run_keeps_what_is_there_and_names_only_the_missing_files(run, originals, built):
    (built / "real" / "adverts.csv").write_text("mine")
    (built / "real" / "spam.csv.gz").unlink()
    (originals / "spam" / "dev.csv").unlink()
    _, lines, _ = run(originals)
    assert lines["real/adverts.csv"].startswith("kept") and "put dev.csv in" in lines["real/spam.csv.gz"]
    assert (built / "real" / "adverts.csv").read_text() == "mine"


def test_it_says_whether_a_set_is_the_published_one(run, originals, tmp_path, monkeypatch):
    module = import_module("originals")
    assert "DIFFERS" in run(originals)[1]["real/hotels.csv.gz"]
    hotels = next(one for one in module.ORIGINALS if one.folder == "hotels")
    rows = pd.read_csv(tmp_path / "data" / hotels.target)
    monkeypatch.setattr(module, "ORIGINALS", [hotels._replace(checksum=module.checksum(rows))])
    assert "the same as" in run(originals, tmp_path / "again")[1][hotels.target]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("perfume/sephora_reviews.csv", PERFUME.replace("submission_time", "when"), "no 'submission_time'"),
        ("adverts/SMSSpamCollection", "<html>Log in</html>", "no row is left"),
        ("aspects/Laptop_Train_v2.xml", "<sentences>", "no element found"),
        ("instruments/reviews_Musical_Instruments_5.json.gz", "{}", "Not a gzipped file"),
    ],
    ids=["column", "page", "cut short", "unpacked"],
)
def test_a_wrong_file_gives_one_line_and_the_other_sets_are_built(run, originals, name, content, cause):
    (originals / name).write_text(content, encoding="utf-8")
    status, lines, errors = run(originals)
    (error,) = errors.splitlines()
    assert status == 2 and cause in error and str(originals / Path(name).parent) in error
    assert lines["patents/patents.csv"].startswith("built")


def test_the_checksums_are_those_of_the_research_data(run, data_folder):
    module = import_module("originals")
    for original in module.ORIGINALS:
        file = data_folder / original.target
        content = file.read_bytes() if file.suffix == ".mat" else pd.DataFrame(columns(file))
        assert module.checksum(content) == original.checksum, original.target
