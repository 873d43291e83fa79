import pytest
from fix_support import program


@pytest.fixture
def app(project, monkeypatch):
    """Writes app.py, and other files, into a project that is the working directory."""

    def write(body, **others):
        files = {f"{name}.py": text for name, text in others.items()}
        root = project({"app.py": body if isinstance(body, bytes) else program(body).encode(), **files})
        monkeypatch.chdir(root)
        return root / "app.py"

    return write
