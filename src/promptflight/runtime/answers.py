"""What a response, a stream or the lack of either says of a call's bill."""

from dataclasses import dataclass, replace

from promptflight.apis.usage import Bill, read_bill
from promptflight.apis.values import fields, word
from promptflight.core.prompt import Api
from promptflight.runtime.report import Report
from promptflight.runtime.streams import StreamBill
from promptflight.tokens import count_text


@dataclass(frozen=True, slots=True)
class Answer:
    """Holds no text."""

    bill: Bill
    id: str | None = None
    is_estimated: bool = False
    is_input_billed: bool = True

    @property
    def shows_size(self) -> bool:
        """A server-side loop reads the prompt several times, so its bill says nothing of the prompt's size."""
        return self.is_input_billed and len(self.bill.iterations) < 2


def answer_of(report: Report, api: Api, response: object) -> Answer:
    if isinstance(response, Answer):
        return response
    if response is None or isinstance(response, list | tuple):
        events, response = response or (), StreamBill(api)
        for event in events:
            response.see(event)
    if not isinstance(response, StreamBill):
        return Answer(read_bill(response), word(fields(response).get("id")))
    if response.is_final and response.usage:
        return Answer(read_bill(response.usage), response.response_id)
    # The input as it was billed or else predicted, and the output that was seen.
    opening = read_bill(response.usage).usage if response.usage and response.opens_with_usage else None
    usage = opening or report.cache.usage
    output = max(usage.output, count_text("".join(response.text), report.model))
    return Answer(read_bill(replace(usage, output=output)), response.response_id, True, opening is not None)
