"""The first pass over the logs, which puts their calls in a spool."""

from collections.abc import Callable
from datetime import datetime

from promptflight.core.errors import InputError
from promptflight.replay.exchange import Skip
from promptflight.replay.files import LogFile
from promptflight.replay.folders import Logs
from promptflight.replay.result import Replay
from promptflight.replay.rows import exchange_of
from promptflight.replay.spool import RowSpool

Progress = Callable[[str, int, int], None]
"""Takes what is being done, how much of it is, and how much there is."""

PROGRESS_EVERY = 50


def read_logs(logs: Logs, spool: RowSpool, result: Replay, untimed_at: datetime, progress: Progress) -> None:
    done, whole = 0, sum(logs.sizes)
    for name, size in zip(logs.files, logs.sizes, strict=True):
        file = LogFile(name)
        for number, (place, row) in enumerate(file.rows()):
            if number % PROGRESS_EVERY == 0:
                progress(f"reading {spool.calls:,} requests", done + file.position, whole)
            try:
                exchange = exchange_of(row, logs.body)
                if isinstance(exchange, Skip):
                    result.counts[exchange.value] += 1
                    continue
                exchange.place = name + place
                spool.add(exchange, (exchange.at or untimed_at).timestamp(), file, row)
                if exchange.problem:
                    raise InputError(exchange.problem)
            except InputError as error:
                result.add_bad_row(name + place, str(error))
            except RecursionError:
                result.add_bad_row(name + place, "nested too deeply")
        done += size
    result.counts["files"], result.passed_over = len(logs.files), logs.passed_over
