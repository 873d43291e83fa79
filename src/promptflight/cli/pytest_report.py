"""The reporting half of the pytest plugin, which the other half loads once it is needed."""

import io
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from promptflight.cli.run_report import RunReport, unsilenced
from promptflight.config import load_config
from promptflight.core.errors import ConfigError
from promptflight.output.terminal import Terminal
from promptflight.runtime.marked_test import MarkedTest
from promptflight.runtime.recording.auditing import AuditingGuard
from promptflight.runtime.recording.recorder import Recorder
from promptflight.settings_file import find_root


def complaints(marked: MarkedTest) -> list[str]:
    config = marked.guard.config
    found = unsilenced(marked.guard.findings, config, marked.root)
    return [str(seen) for seen in found if seen.severity.reaches(config.fail_on)] + marked.unchecked()


def pytest_configure(config: pytest.Config) -> None:
    # A worker of pytest-xdist is recorded as any other child is.
    if config.getoption("promptflight") and not hasattr(config, "workerinput") and not config.getoption("collectonly"):
        config.pluginmanager.register(_Suite(config))


class _Suite:
    def __init__(self, config: pytest.Config) -> None:
        self._root = find_root(config.rootpath)
        try:
            self._guard = AuditingGuard(load_config(self._root), self._root)
        except ConfigError as error:
            raise pytest.UsageError(str(error)) from None
        self._recorder, self._recording = Recorder(self._guard.watch), ExitStack()
        self._recording.callback(self._recorder.close)
        self._recording.enter_context(self._recorder.in_this_process())
        config.add_cleanup(self._recording.close)
        self._report: RunReport | None = None

    def pytest_runtest_logfinish(self) -> None:
        self._recorder.catch_up()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._recording.close()
        self._report = report = RunReport.of(self._guard, self._recorder, self._root)
        if session.exitstatus == pytest.ExitCode.OK and (report.has_failing_findings or report.unchecked):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield
        if report := self._report:
            text = io.StringIO()
            report.write("full", Terminal(text), verbose=terminalreporter.verbosity > 0)
            report.write_unchecked(Terminal(text))
            has_failed = report.has_failing_findings or bool(report.unchecked)
            terminalreporter.section("promptflight" + " failed" * has_failed, red=has_failed)
            terminalreporter.write(text.getvalue())
