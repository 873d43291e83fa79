"""The pytest plugin. pytest imports it in every run, so it imports the rest of the package only when it is used."""

from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from promptflight.runtime.guard import Guard
    from promptflight.runtime.marked_test import MarkedTest

MARKED = pytest.StashKey["MarkedTest"]()
_REPORTING = "promptflight.cli.pytest_report"


def pytest_addoption(parser: pytest.Parser) -> None:
    about = "Check every model call of the run, child processes included, and end with a report."
    parser.getgroup("promptflight").addoption("--promptflight", action="store_true", help=about)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "promptflight(fail_on, ignore, max_tokens, max_cost): check the model calls of this test"
    )
    if config.getoption("promptflight"):
        config.pluginmanager.import_plugin(_REPORTING)


def _marked(item: pytest.Item) -> "MarkedTest":
    from promptflight.runtime.marked_test import MarkedTest

    item.config.pluginmanager.import_plugin(_REPORTING)
    if MARKED not in item.stash:
        markers = reversed(list(item.iter_markers("promptflight")))
        settings = {key: value for marker in markers for key, value in marker.kwargs.items()}
        item.stash[MARKED] = MarkedTest(item.config.rootpath, **settings)
    return item.stash[MARKED]


@pytest.fixture
def prompt_guard(request: pytest.FixtureRequest) -> Iterator["Guard"]:
    """A promptflight.Guard that fails the test if its requests bust the cache or a budget, or if it sees none."""
    guard = _marked(request.node).guard
    yield guard
    guard.unwrap_all()


@pytest.fixture
def assert_stable_prompt() -> Callable[..., None]:
    """Builds a prompt several times, under different clocks and hash seeds, and shows the first difference."""
    from promptflight.runtime.stability import assert_stable_prompt

    return assert_stable_prompt


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge here, because a failure in the fixture's teardown would show as a passed test and an error."""
    has_fixture = MARKED in item.stash
    if not (has_fixture or item.get_closest_marker("promptflight")):
        return (yield)
    marked = _marked(item)
    del item.stash[MARKED]
    with marked.running(has_fixture=has_fixture, watches_all=item.config.getoption("promptflight")):
        yield
    reporting = item.config.pluginmanager.get_plugin(_REPORTING)
    if reporting and (complaints := reporting.complaints(marked)):
        pytest.fail("\n".join(complaints), pytrace=False)
