import pytest

from mmreview import (
    ConflictiveConfig,
    ConflictiveModel,
    ConflictivePipeline,
    ConflictiveProcessor,
    InputError,
    read_table,
    scan_file,
    survey_file,
)


@pytest.fixture(scope="module")
def three_views(tiny_pipeline):
    """The tiny model with a title, which is read as its text is."""
    model, preparers = tiny_pipeline.model, tiny_pipeline.processor.preparers
    views = [*model.config.views, {**model.config.views[0], "name": "title"}]
    config = ConflictiveConfig(views=views, id2label=model.config.id2label)
    return ConflictivePipeline(
        ConflictiveModel(config, [*model.encoders, model.encoders[0]]),
        ConflictiveProcessor({**preparers, "title": preparers["text"]}),
    )


def test_a_view_without_a_column_scores_as_an_empty_one_and_is_mentioned(three_views, export, caplog):
    rows = [{**row, "title": ""} for row in read_table(export)]
    source = read_table(rows, image_folder=export.parent)
    empty = scan_file(source, export.with_name("empty.jsonl"), model=three_views)
    assert not caplog.text

    report = export.with_name("r.html")
    absent = scan_file(export, export.with_name("absent.jsonl"), model=three_views, report=report)
    assert [{**row, "title": ""} for row in read_table(absent.output)] == list(read_table(empty.output))
    assert caplog.text.count("no column 'title'") == 1 and "title (no column)" in report.read_text()
    assert survey_file(export, model=three_views).rows == 40


@pytest.mark.parametrize(
    ("columns", "renames", "cause"),
    [
        ("id text", {}, r"no column 'image'.*--image-column"),
        ("text image", {"title": "headline"}, "no column 'headline'"),
        ("text image", {"txet": "text"}, "no view 'txet'"),
        ("titel text image", {}, r"no column 'title'.*'titel'.*--column title=titel$"),
        ("title review_text image", {}, "no column 'text'"),
        ("title text Photos", {}, "no column 'image'"),
        ("title text image_url", {}, "no column 'image'"),
        ("title text pics", {}, "no column 'image'"),
    ],
)
def test_a_wrong_name_or_nothing_to_compare_is_refused(three_views, tmp_path, columns, renames, cause):
    with pytest.raises(InputError, match=cause):
        table = read_table([dict.fromkeys(columns.split())], columns=renames)
        scan_file(table, tmp_path / "out.csv", model=three_views)


def test_a_view_that_is_left_out_by_name_is_not_taken_for_misspelt(three_views):
    table = read_table([{"text": "Cake.", "image": None, "titel": "a"}], columns={"title": ""})
    assert survey_file(table, model=three_views).rows == 1


@pytest.mark.parametrize("column", ["product_title", "subtitle", "time"])
def test_an_unrelated_column_is_not_taken_for_a_misspelt_view(three_views, column):
    assert survey_file([{"text": "Cake.", "image": None, column: "a"}], model=three_views).rows == 1
