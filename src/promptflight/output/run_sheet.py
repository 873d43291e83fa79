"""The table of prompts that follows the findings of a run."""

from collections.abc import Sequence
from decimal import Decimal

from promptflight.core.wording import counted, dollars, percent
from promptflight.output.terminal import Terminal
from promptflight.runtime.recording.auditing import PromptFigures
from promptflight.runtime.totals import Totals

_HEADER = ("prompt", "model", "requests", "tokens", "cacheable", "cost", "wasted", "headroom")
_UNKNOWN = "?"


def write_prompts(prompts: Sequence[PromptFigures], totals: Totals, terminal: Terminal) -> None:
    terminal.line()
    terminal.table([_HEADER, *map(_row, prompts)], header=True, text_columns=2)
    terminal.line()
    remarks = [f"{dollars(totals.spent)} in all, of which {dollars(totals.wasted)} is wasted."]
    if totals.estimated:
        remarks.append(f"{counted(totals.estimated, 'request')} had no bill: the cost is that of the predicted input.")
    if totals.unpriced:
        remarks.append(f"{counted(totals.unpriced, 'request')} had no known price.")
    terminal.paragraph(" ".join(remarks))


def _row(figures: PromptFigures) -> list[str]:
    return [
        figures.name,
        figures.model or _UNKNOWN,
        f"{figures.requests:,}",
        f"{figures.tokens:,}",
        _UNKNOWN if figures.cacheable_share is None else percent(figures.cacheable_share),
        *(
            _UNKNOWN if figures.spent is None else dollars(amount or Decimal(0))
            for amount in (figures.spent, figures.wasted)
        ),
        _UNKNOWN if figures.headroom is None else f"{figures.headroom:,}",
    ]
