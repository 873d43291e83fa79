"""How one family of models is billed through one API: the schema of `rules/providers/*/tokens.toml`."""

from dataclasses import field
from typing import Literal

from promptflight.knowledge import Data, model_facts


class Profile(Data):
    """Amounts are tokens. The defaults are for a model of which nothing is known: a little high, in a wide range."""

    sources: tuple[str, ...] = ()
    fitted: tuple[str, ...] = ()
    """The keys of its row that `scripts/fit_framing.py` sets. Where no recording tells, they keep what they inherit."""

    vocabulary: Literal["o200k_base", "cl100k_base"] = "o200k_base"
    text_weights: dict[str, float] = field(default_factory=lambda: {"token": 1.1})
    """By feature of `features.py`. Empty when the vocabulary is the model's own."""
    opens_word: bool = False
    """Whether a text's first word costs the same as one that follows a space."""
    ctok_version: str = ""

    request: float = 3
    system: float = 4
    user: float = 4
    assistant: float = 4
    same_role: float = 0
    """Added for a message that follows one of the same role."""
    further_part: float = 0
    opening_reply: float = 0
    """Added when the first message is the assistant's, since the template must open with a user's turn."""
    speaker: float = 1
    thinking_on: float = 0
    prefill: float = 0
    """Added when the last message is the assistant's, which the reply goes on from."""

    tool_style: Literal["typescript", "python", "json", "outline"] = "json"
    tool_prompt: float = 40
    """Hidden text that any tool brings."""
    tools_with_system: float = 0
    forced_choice: float = 0
    named_choice: float = 0
    chosen_name: float = 0
    """For each token of the name of the tool that must be called."""
    serial_calls: float = 0
    """Added when parallel calls are turned off and no call is forced."""
    forced_serial: float = 0
    tool: float = 4
    tool_parameters: float = 0
    schema_node: float = 0
    """For each property, item or alternative in a tool's schema."""
    nested_object: float = 0
    schema_keys: dict[str, float] = field(default_factory=dict)
    """For each use of a key in a tool's schema. The tool's own description counts as one."""
    deferred_tools: float = 0
    added_tools: float = 0
    """For each run of tools that are added in mid-conversation."""
    builtin_tools: dict[str, float] = field(default_factory=dict)
    """By the start of their type."""
    builtin_tool: float = 300
    """One that is not listed."""
    client_tools: tuple[str, ...] = ()
    """The built-in tools that the caller runs. What the others find is added to the prompt by the provider."""
    search_tools: tuple[str, ...] = ()
    """The built-in tools that find only the request's deferred tools, and for which the prompt is billed once."""

    schema_style: Literal["json", "compact", "outline", "free"] = "json"
    output_schema: float = 10
    output_node: float = 0
    lone_schema: float = 0
    """Added when no system message or tool has opened the message that the schema goes in."""

    call_style: Literal["json", "pairs"] = "json"
    bare_values: bool = False
    """Whether only the keys and texts of arguments and results are billed, without their syntax."""
    calls: float = 4
    """For each run of tool calls."""
    call: float = 4
    argument: float = 0
    parallel_calls: float = 0
    parallel_call: float = 0
    results: float = 0
    result: float = 4
    result_style: Literal["text", "named", "pairs"] = "text"

    keeps_thinking: bool = True
    """Whether reasoning from before the latest user turn is billed."""
    signature_rate: float = 0.25
    signature_free: float = 500
    """Hidden reasoning costs `signature_rate` for each character of its payload past `signature_free`."""
    signature_error: float = 0.1
    """How much more a character may cost."""

    image_style: Literal["tiles", "patches", "fitted-patches", "crops", "grid", "flat"] = "fitted-patches"
    image: float = 0
    image_base: float = 0
    image_unit: float = 1
    """The cost of one tile, patch or crop."""
    patch: int = 28
    image_limits: dict[str, tuple[int, int]] = field(default_factory=lambda: {"auto": (1568, 1568)})
    """By level of detail: the longest edge in pixels, and the most patches."""
    document: float = 10
    page: float = 800
    page_range: tuple[float, float] = (0, 3000)
    page_text: bool = True
    """Whether a PDF's text is billed beside its pages."""
    pages_need_citations: bool = False
    """Whether only the text of a PDF is sent unless citations are on."""
    detail_scale: dict[str, float] = field(default_factory=dict)
    """What a level of detail does to the cost of a page."""
    citations: float = 0
    cited_text: float = 1
    clip: float = 0
    audio_second: float = 32
    video_second: float = 263
    video_range: tuple[float, float] = (60, 320)

    slack: float = 30
    """The range reaches this far to each side, plus the shares below."""
    text_error: float = 0.4
    framing_error: float = 0.5
    tool_error: float = 0.6
    tool_discount: float = 0
    """The share of the tools' tokens that some hosts of the model do not bill."""
    image_error: float = 0.9


def profile_of(model_id: str, api: str, endpoint: str = "") -> Profile:
    """Rows match against these three, joined by spaces. Only some names tell the endpoint, such as "vertex"."""
    return model_facts("tokens", f"{model_id} {api} {endpoint}", Profile)
