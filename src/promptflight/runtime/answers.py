"""What a response, a stream or the lack of either says of a call's bill."""

from dataclasses import dataclass, replace

from promptflight.apis.usage import Bill, read_bill
from promptflight.apis.values import fields, word
from promptflight.core.prompt import Api
from promptflight.runtime.bodies import read_body
from promptflight.runtime.report import Report
from promptflight.runtime.streams import StreamBill
from promptflight.tokens import count_text


@dataclass(frozen=True, slots=True)
class ProviderAnswer:
    """Holds no text."""

    bill: Bill
    id: str | None = None
    is_estimated: bool = False
    is_input_billed: bool = True

    @property
    def shows_size(self) -> bool:
        """A server-side loop reads the prompt several times, so its bill says nothing of the prompt's size."""
        return self.is_input_billed and len(self.bill.iterations) < 2


@dataclass(frozen=True, slots=True)
class StreamedText:
    """All that a framework has shown of an answer."""

    pieces: list[str]


def answer_of(report: Report, api: Api, response: object) -> ProviderAnswer:
    """`response` may also be a usage block, a stream's events, an HTTP body, `StreamedText` or None."""
    if isinstance(response, ProviderAnswer):
        return response
    if isinstance(response, bytes):
        response = read_body(response, api)
    if response is None or isinstance(response, list | tuple | StreamedText):
        response = _gathered(response, api)
    if not isinstance(response, StreamBill):
        return ProviderAnswer(read_bill(response), word(fields(response).get("id")))
    if response.is_final and response.usage:
        return ProviderAnswer(read_bill(response.usage), response.response_id)
    # The input as it was billed or else predicted, and the output that was seen.
    is_input_billed = bool(response.usage) and response.opens_with_usage
    bill = read_bill(response.usage if is_input_billed else report.cache.usage)
    output = max(bill.usage.output, count_text("".join(response.text), report.model))
    return ProviderAnswer(
        replace(bill, usage=replace(bill.usage, output=output)), response.response_id, True, is_input_billed
    )


def _gathered(seen: list[object] | tuple[object, ...] | StreamedText | None, api: Api) -> StreamBill:
    stream = StreamBill(api)
    if isinstance(seen, StreamedText):
        stream.text += seen.pieces
    else:
        for event in seen or ():
            stream.see(event)
    return stream
