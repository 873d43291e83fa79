import pytest


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    """Or replay would look for each prompt in this repository."""
    monkeypatch.chdir(tmp_path)
