import pytest

from mmreview.checks.models import Models


@pytest.fixture(scope="package")
def models():
    """The real models that read words."""
    return Models()


@pytest.fixture
def loaded(models, monkeypatch):
    """Has `summarize_reviews` use `models`, so that they are loaded once."""
    monkeypatch.setattr(Models, "of", lambda *given: models)
    return models
