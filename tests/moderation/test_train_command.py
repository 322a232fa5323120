"""``mmreview train`` on moderators' decisions."""

import random

import pytest

from mmreview import audit, load_pipeline
from mmreview.cli import main
from tests.moderation.queues import served
from tests.moderation.test_marks import give

pytestmark = pytest.mark.slow

WORDS = ["mild", "green", "leaf", "tin", "cup", "warm", "sweet", "fresh", "malty"]


def test_marks_become_a_rule_by_the_lines_that_train_prints(
    teashop, tiny_bert, tiny_models, tmp_path, capsys
):
    draw = random.Random(0)
    texts = {f"plain{n}": " ".join(draw.sample(WORDS, 5)) for n in range(60)}
    texts |= {f"dear{n}": f"{texts[f'plain{n}']} for $9{n}.00!!" for n in range(12)}
    client = served(store=teashop(texts))
    for n in range(11):
        give(client, f"dear{n}", "price")
    options = ["-o", str(tmp_path / "rule"), "--view", f"text={tiny_bert}+spelling"]
    assert main(["train", "--store", str(teashop.store), *options]) == 0
    (policy := tmp_path / "policy.toml").write_text(capsys.readouterr().out.partition("--policy:")[2])
    rows = [{"text": texts[id]} for id in ("dear11", "plain20")]
    found = audit(rows, checks="content", policy=policy, models=tiny_models)
    assert ["price" in (row["content_codes"] or "") for row in found] == [True, False]


def test_an_output_gives_its_decisions_unless_it_has_labels(tiny_bert, tiny_models, tmp_path, capsys):
    options = ["-o", str(tmp_path / "model"), "--view", f"text={tiny_bert}", "--epochs", "1"]
    for column, status in (("kind", 2), ("label", 0)):
        rows = [{"text": word, column: "ab"[n % 2]} for n, word in enumerate(WORDS)]
        audit(rows, output := tmp_path / f"{column}.csv", checks="content", models=tiny_models)
        assert main(["train", str(output), *options]) == status
    assert "mark more in `mmreview moderate`" in capsys.readouterr().err
    assert load_pipeline(tmp_path / "model").model.config.labels == ["a", "b"]
    assert main(["train", *options]) == 2
