import asyncio

import pytest

import promptflight


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run
    promptflight.uninstall()
