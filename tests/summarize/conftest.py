import pytest

from mmreview.checks.models import Models


@pytest.fixture(scope="session")
def models(text_models):
    return text_models


@pytest.fixture
def loaded(models, monkeypatch):
    """Has `summarize_reviews` use `models`, so that they are loaded once."""
    monkeypatch.setattr(Models, "of", lambda *given: models)
    return models
