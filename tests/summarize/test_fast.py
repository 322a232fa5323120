import pytest

from mmreview import cli, read_table, write_table


@pytest.mark.parametrize("mode", ["--fast", "--exact"])
@pytest.mark.models
def test_either_mode_reads_an_export_with_titles_and_texts(tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    said = {"Superb": (5, "The sound is excellent."), "Avoid": (1, "The sound is awful.")}
    rows = [
        {"user": title, "item": "h", "rating": rating, "title": title, "text": text}
        for title, (rating, text) in said.items()
    ]
    write_table(rows, "in.csv")
    assert cli.main(["summarize", "in.csv", "-o", "out.csv", mode]) == 0
    assert {line["kind"] for line in read_table("out.csv") if line["topic"] == "sound"} == {
        "praise",
        "complaint",
    }
