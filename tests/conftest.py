import functools
import inspect
import textwrap

import pytest
from click.testing import CliRunner
from fake_provider import serving

from promptflight.config import load_config
from promptflight.linting.run import lint
from promptflight.static.faults import OWN_FAULT

pytest.register_assert_rewrite("static_support")

if "mix_stderr" in inspect.signature(CliRunner).parameters:  # Click 8.1 keeps the two streams apart only when asked.
    CliRunner.__init__ = functools.partialmethod(CliRunner.__init__, mix_stderr=False)

POLICY = "".join(f"Rule {number}: a refund needs the receipt and is paid within five days.\n" for number in range(400))


@pytest.fixture(autouse=True, scope="session")
def prices_never_age():
    """Else the tests would depend on the day on which they run. For another process, see `without_price_warning`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("promptflight.pricing.price_data.STALE_AFTER_DAYS", 10**6)
        yield


@pytest.fixture
def project(tmp_path):
    """Writes files into a project that has long fixed text in `texts.POLICY` and `policy.md`."""

    def write(files):
        files = {"app.py": files} if isinstance(files, str) else files
        defaults = {"promptflight.toml": "", "texts.py": f'POLICY = """{POLICY}"""\n', "policy.md": POLICY}
        for name, content in (defaults | files).items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return tmp_path

    return write


@pytest.fixture
def linted(project):
    """Lints a project, or only the named files of it."""

    def run(files, *named):
        root = project(files)
        result = lint([root / name for name in named] or [root], load_config(root), root)
        assert not [step for step in result.partly_resolved if step.label.startswith(OWN_FAULT)]
        return result

    return run


@pytest.fixture
def server(monkeypatch):
    """A provider on the loopback address, with the SDKs kept from calling anything else."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    monkeypatch.setenv("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving() as server:
        yield server


@pytest.fixture(autouse=True, scope="session")
def cache_folder(tmp_path_factory):
    """The tests share a cache, as one user's projects do, and leave the real one alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROMPTFLIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
