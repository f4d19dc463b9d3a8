import pytest

from rotscope_analyzers import analysis


@pytest.fixture(autouse=True)
def a_check_that_raises_fails_the_test(monkeypatch):
    monkeypatch.setattr(analysis, "RAISE_ERRORS", True)
