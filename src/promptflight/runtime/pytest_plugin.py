"""The pytest plugin. pytest imports it in every run, so it imports the rest of the package only when it is used."""

from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from promptflight.runtime.testing import RecordingGuard

_GUARD = pytest.StashKey["RecordingGuard"]()


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "promptflight(fail_on, ignore, max_tokens, max_cost): settings for the prompt_guard fixture"
    )


@pytest.fixture
def prompt_guard(request: pytest.FixtureRequest) -> Iterator["RecordingGuard"]:
    """A promptflight.Guard that fails the test if the requests it sees bust the cache or a budget."""
    from promptflight.runtime.testing import RecordingGuard

    markers = reversed(list(request.node.iter_markers("promptflight")))
    settings = {key: value for marker in markers for key, value in marker.kwargs.items()}
    guard = request.node.stash[_GUARD] = RecordingGuard(request.config.rootpath, **settings)
    yield guard
    guard.unwrap_all()
    del request.node.stash[_GUARD]


@pytest.fixture
def assert_stable_prompt() -> Callable[..., None]:
    """Builds a prompt several times, under different clocks and hash seeds, and shows the first difference."""
    from promptflight.runtime.stability import assert_stable_prompt

    return assert_stable_prompt


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge here, because a failure in the fixture's teardown would show as a passed test and an error."""
    yield
    guard = item.stash.get(_GUARD, None)
    if guard and (complaints := guard.complaints()):
        pytest.fail("\n".join(complaints), pytrace=False)
