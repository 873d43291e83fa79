import pytest

from promptflight.runtime import background


@pytest.fixture(autouse=True)
def own_background(monkeypatch):
    """No search of one test logs into another, and none is given up on because the machine is busy."""
    monkeypatch.setattr(background, "_LONGEST_WAIT", None)
    background.finish()
    yield
    background.finish()
