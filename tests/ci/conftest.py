import pytest


@pytest.fixture
def files(project, tmp_path, monkeypatch):
    """Writes a project and makes it the working directory."""
    monkeypatch.chdir(tmp_path)
    return project
