import shutil

import pytest

from mmreview import Models, audit, write_table
from tests.moderation.audits import TEAS, reviews


@pytest.fixture
def flags(tmp_path, examples):
    """An audit's output beside its photo."""
    shutil.copy(examples / "cake.png", tmp_path)
    write_table(reviews(), tmp_path / "flags.csv")
    return tmp_path / "flags.csv"


@pytest.fixture(scope="session")
def tiny_models(tiny_pipeline, tiny_bert, tiny_stars):
    return Models(tiny_pipeline, text_model=tiny_bert, stars_model=tiny_stars, cache=False)


@pytest.fixture
def teashop(tmp_path, tiny_models):
    """Audits texts into `teashop.store`, where `cure` is a flag and `rival` a note."""

    def run(texts=TEAS, *, codes=(), patterns=(), sample=0):
        policy = {
            "codes": {"advert": "nothing", "non-review": "nothing", "rival": "note", **dict(codes)},
            "patterns": {"cure": "cured my", "rival": "acme", **dict(patterns)},
            "questions": {"cure": "Does it claim a cure?"},
        }
        rows = [{"id": id, "user": id, "text": text} for id, text in texts.items()]
        audit(rows, store=run.store, checks="content", policy=policy, models=tiny_models, sample=sample)
        return run.store

    run.store = tmp_path / "tea.db"
    return run
