import pytest

from mmreview.checks.models import Models


@pytest.fixture(scope="session")
def text_models():
    """The real models that read words."""
    return Models()
