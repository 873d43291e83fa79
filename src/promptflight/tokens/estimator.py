"""Adds up a prompt's blocks, their framing and the provider's hidden text."""

import math
from dataclasses import dataclass, replace

from promptflight.apis.known_fields import known_fields
from promptflight.core.errors import InputError
from promptflight.core.estimate import Estimate
from promptflight.core.holes import Text
from promptflight.core.prompt import Api, Block, Kind, Prompt, Section
from promptflight.pricing import Model
from promptflight.tokens import hidden
from promptflight.tokens.attachments import Attachment, Size, text_document_size
from promptflight.tokens.counter import Counter, counter_for
from promptflight.tokens.framing import frames
from promptflight.tokens.server_edits import Replaced, cleared_results, ignored
from promptflight.tokens.shortening import edits

FRAMING, TOOL_PROMPT, SETTINGS_PROMPT = "framing", "hidden tool prompt", "hidden instructions"
_SEARCH_QUERY = 100  # Tokens, with the reasoning that leads to it.
_TOOLS = (Kind.TOOL, Kind.BUILTIN_TOOL)
_PLAINLY_FRAMED = (Kind.TEXT, Kind.TOOL_RESULT)
_UNSETTLED_MESSAGES = 3  # Cache markers come and go on the last ones.


def count_text(text: str, model: Model) -> int:
    """The tokens of a text alone, with no framing."""
    return counter_for(model, Api.OPENAI_CHAT).text(text)


@dataclass(slots=True)
class Subtotal:
    """The count of a request's opening blocks. The next one goes on from it if it opens with the same."""

    tally: "_Tally | None" = None


def estimate(prompt: Prompt, model: Model, subtotal: Subtotal | None = None, shared: int = 0) -> Estimate:
    """`shared` blocks open both this prompt and the last one that was counted with `subtotal`."""
    return estimate_with(prompt, counter_for(model, prompt.api), subtotal, shared)


def estimate_with(prompt: Prompt, counter: Counter, subtotal: Subtotal | None = None, shared: int = 0) -> Estimate:
    try:
        tally = _Tally(prompt, counter) if subtotal is None else _resumed(prompt, counter, subtotal, shared)
        whole = tally.estimate()
        return _as_edited(prompt, counter, whole) if tally.may_be_edited or any(edits(prompt)) else whole
    except RecursionError:
        raise InputError("a schema or a tool call in the request is nested too deeply") from None


def _resumed(prompt: Prompt, counter: Counter, subtotal: Subtotal, shared: int) -> "_Tally":
    tally, blocks = subtotal.tally, prompt.blocks
    if tally is None or len(tally.sizes) > shared or not tally.moves_to(prompt, counter):
        tally = _Tally(prompt, counter)
    # Framing looks back past blocks of other kinds, so a count cannot go on from behind one.
    settled = (
        index + 1
        for index in reversed(range(len(tally.sizes), len(blocks)))
        if blocks[index].message <= blocks[-1].message - _UNSETTLED_MESSAGES and blocks[index].kind in _PLAINLY_FRAMED
    )
    tally.count_to(next(settled, len(tally.sizes)))
    subtotal.tally = tally
    return tally.copy()


def _as_edited(prompt: Prompt, counter: Counter, whole: Estimate) -> Estimate:
    """The size of what is left for the model to read."""
    if replaced := ignored(prompt):
        prompt = _with(prompt, replaced)
        whole = replace(_Tally(prompt, counter).estimate(), is_shortened=True)
    if (clearing := cleared_results(prompt, whole)) is None:
        return whole
    least = _Tally(_with(prompt, clearing.replaced), counter).estimate()
    likely = least if clearing.is_likely else whole
    known_high = max(least.known_high, likely.tokens, min(clearing.ceiling, whole.known_high))
    high = known_high if math.isfinite(likely.high) else math.inf
    return replace(likely, low=min(least.low, whole.low), high=high, known_high=known_high, is_shortened=True)


def _with(prompt: Prompt, replaced: Replaced) -> Prompt:
    return replace(prompt, blocks=[replaced.get(index, block) for index, block in enumerate(prompt.blocks)])


def _besides_blocks(prompt: Prompt) -> tuple[object, ...]:
    return prompt.api, prompt.settings, prompt.withheld, prompt.unread, prompt.has_unseen_keys


class _Tally:
    def __init__(self, prompt: Prompt, counter: Counter) -> None:
        self.prompt, self.counter, self.profile = prompt, counter, counter.profile
        self.parts: dict[str, int] = {}
        self.sizes: list[int] = []
        """Of the blocks that are counted so far."""
        self.framing = 0
        self.has_looked_ahead = False
        self.text = self.structured = 0
        """The tokens whose error is a share of them."""
        self.stray = 0.0
        """The error that repetitive text adds."""
        self.below = self.above = 0.0
        """How far the range reaches for everything else."""
        self.unbounded = bool(prompt.withheld)
        self.unknown = [f"`{key}` adds content that is not in the request" for key in prompt.withheld]
        if prompt.has_unseen_keys:
            self.unbounded = True
            self.unknown.append("the request may have more fields than could be seen")
        for path, text in prompt.unread:
            self.bound(Size(0, 0, 2 * counter.text(text), "is a field that we do not know"), path)
        self.may_be_edited = False
        self.turn_start: int | None = None
        self.deferred: dict[str, Block] = {}
        self.called = ""
        """The tool whose name heads the next result. Results of parallel calls have no such head."""

    def moves_to(self, prompt: Prompt, counter: Counter) -> bool:
        """Take on a prompt that opens with the blocks counted so far. False if they would count otherwise in it."""
        old, turn_start = self.prompt, self.turn_start
        self.prompt, self.turn_start = prompt, None
        return (
            counter is self.counter
            and not self.has_looked_ahead
            and _besides_blocks(prompt) == _besides_blocks(old)
            and (turn_start is None or turn_start == self.latest_turn())
        )

    def copy(self) -> "_Tally":
        own = object.__new__(_Tally)
        vars(own).update(vars(self))
        own.parts, own.sizes = self.parts.copy(), self.sizes.copy()
        own.unknown, own.deferred = self.unknown.copy(), self.deferred.copy()
        return own

    def count_to(self, stop: int) -> None:
        blocks, measure, parts, sizes = self.prompt.blocks, self.counter.measure, self.parts, self.sizes
        start, text, plain = len(sizes), 0, Kind.TEXT
        framing = frames(blocks[start - 1 : stop], self.profile)[1:] if start else frames(blocks[:stop], self.profile)
        self.framing += sum(framing)
        sizes += framing
        for index, block in enumerate(blocks[start:stop], start):
            if block.kind is plain and not block.data:
                size, stray = measure(block.text)
                text += size
                if stray:
                    self.stray += stray
            elif block.kind in _TOOLS:
                size = self.tool(block)
            else:
                size = self.size(block, index)
            if type(block.text) is Text:
                size += self.holes(block.text, block.path)
            if size:
                parts[block.path] = parts.get(block.path, 0) + size
                sizes[index] += size
        self.text += text

    def estimate(self) -> Estimate:
        self.count_to(len(self.prompt.blocks))
        parts, sizes = self.parts, self.sizes
        parts[FRAMING] = self.framing
        self.add_trailer(parts)
        self.add_hidden(parts, sizes)
        return self.total(parts, sizes)

    def add_trailer(self, parts: dict[str, int]) -> None:
        """Its framing goes with it, so that its parts are all that `Estimate.blocks` leaves out."""
        trailer = self.prompt.trailer
        for block, frame in zip(trailer, frames(trailer, self.profile), strict=True) if trailer else ():
            size = frame + self.size(block, len(self.prompt.blocks))
            if type(block.text) is Text:
                size += self.holes(block.text, block.path)
            parts[block.path] = parts.get(block.path, 0) + size

    def add_hidden(self, parts: dict[str, int], sizes: list[int]) -> None:
        """Hidden text opens the prompt, so it goes to the first block. The reply's opening goes to the last."""
        blocks, profile = self.prompt.blocks, self.profile
        kinds, has_system = self.opening()
        if not kinds.isdisjoint(_TOOLS):
            parts[TOOL_PROMPT] = round(hidden.tool_prompt(self.prompt, profile, has_system, bool(self.deferred)))
        is_lone = kinds == {Kind.SCHEMA}
        if extra := round(hidden.settings_prompt(self.prompt.settings, profile) + profile.lone_schema * is_lone):
            parts[SETTINGS_PROMPT] = extra
        reply = round(hidden.reply_opening(self.prompt, profile, self.counter.text))
        parts[FRAMING] += reply
        if sizes:
            first = next((index for index, block in enumerate(blocks) if "deferred" not in block.data), 0)
            sizes[first] += parts.get(TOOL_PROMPT, 0) + extra
            sizes[-1] += reply

    def opening(self) -> tuple[set[Kind], bool]:
        """The kinds of block that are seen ahead of the messages, and whether one of them is system text."""
        messages, system, unseen = Section.MESSAGES, Section.SYSTEM, Kind.UNSEEN
        kinds, has_system = set(), False
        for block in self.prompt.blocks:
            if block.section is messages:
                break
            if block.kind is not unseen:
                kinds.add(block.kind)
                has_system |= block.section is system
        return kinds, has_system

    def total(self, parts: dict[str, int], sizes: list[int]) -> Estimate:
        profile, tokens = self.profile, sum(parts.values())
        hidden_text = parts.get(TOOL_PROMPT, 0) + parts.get(SETTINGS_PROMPT, 0)
        error = self.counter.slack + profile.framing_error * (abs(parts[FRAMING]) + hidden_text)
        varied = self.counter.text_error * (self.text + 3 * math.sqrt(self.text))  # A short text strays further.
        error += math.hypot(varied, self.stray)
        error += max(profile.tool_error, self.counter.text_error) * self.structured + 3 * bool(self.structured)
        self.below += profile.tool_discount * self.structured
        low, known_high = max(0, round(tokens - error - self.below)), round(tokens + error + self.above)
        high = math.inf if self.unbounded else known_high
        return Estimate(tokens, low, high, known_high, parts, tuple(sizes), tuple(dict.fromkeys(self.unknown)))

    def holes(self, text: Text, path: str) -> int:
        for _, hole in text.holes:
            self.bound(Size(hole.low, hole.low, hole.high), path, "has text of unknown size")
        return sum(hole.low for _, hole in text.holes)

    def bound(self, size: Size, path: str, if_unbounded: str = "") -> int:
        self.below += size.tokens - size.low
        if size.high == math.inf:
            self.unbounded = True
        else:
            self.above += size.high - size.tokens
        if doubt := size.doubt or (if_unbounded if size.high == math.inf else ""):
            self.unknown.append(f"{path} {doubt}")
        return round(size.tokens)

    def size(self, block: Block, index: int) -> int:
        counter, data = self.counter, block.data
        size = counter.text(data["speaker"]) + round(self.profile.speaker) if "speaker" in data else 0
        self.may_be_edited |= "clear_at" in data or data.get("type") == "compaction"
        if "signature" in data or block.kind is Kind.THINKING:
            size += self.thinking(block, index)
        match block.kind:
            case Kind.TEXT | Kind.TOOL_RESULT:
                return size + self.words(block)
            case Kind.TOOL_CALL:
                is_parallel = index > 0 and self.prompt.blocks[index - 1].kind is Kind.TOOL_CALL
                self.called = "" if is_parallel else data.get("name", "")
                return size + self.rendered(counter.call(block.text))
            case Kind.SCHEMA:
                if self.profile.schema_style == "free":  # Free on the Gemini API, but billed on Vertex.
                    self.above += 2 * counter.text(block.text)
                return self.rendered(counter.schema(block.text))
            case Kind.IMAGE | Kind.DOCUMENT | Kind.AUDIO | Kind.VIDEO:
                return size + self.attachment(block)
            case Kind.OTHER if data.get("type") == "compaction" and self.prompt.api is Api.ANTHROPIC:
                return self.rendered(counter.text(block.text))
            case Kind.OTHER:
                return size + self.other(block)
        return size

    def rendered(self, size: int) -> int:
        self.structured += size
        return size

    def words(self, block: Block) -> int:
        counter = self.counter
        style = self.profile.result_style if block.kind is Kind.TOOL_RESULT else "text"
        size, stray = counter.measure(block.text)
        self.stray += stray
        if style == "pairs":
            size = counter.result(block.text) + counter.text(block.data.get("name", ""))
        elif style == "named":
            if not self.called:  # OpenAI packs parallel results as JSON.
                return self.rendered(size)
            size += counter.text(self.called)
        self.text += size
        return size

    def tool(self, block: Block) -> int:
        if "deferred" in block.data:
            self.deferred[block.data.get("name", "")] = block
            return 0
        if block.kind is Kind.TOOL:
            if self.deferred:
                self.deferred.pop(block.data.get("name", ""), None)  # It has been loaded.
            return self.rendered(self.counter.tool(block.text))
        kind = block.data.get("type", "")
        listed = max((start for start in self.profile.builtin_tools if kind.startswith(start)), key=len, default=None)
        if listed is None:
            return self.bound(
                Size(self.profile.builtin_tool, 0, math.inf, "is a built-in tool of unknown size"), block.path
            )
        size = self.profile.builtin_tools[listed]
        if any(key in block.text for key in ('"description":', '"input_examples":')):  # The caller's own words.
            size += self.counter.tool(block.text)
        if kind.startswith(self.profile.search_tools):
            self.bound(Size(0, 0, self.findable()), block.path, "adds the tools that it finds to the prompt")
        elif not kind.startswith(self.profile.client_tools):
            self.bound(Size(0, 0, math.inf, "adds its results to the prompt if it runs"), block.path)
        return self.bound(Size(size, 0.7 * size, 1.3 * size), block.path)

    def findable(self) -> float:
        """The most that searches can add: each deferred tool, found by a search of its own."""
        profile, self.has_looked_ahead = self.profile, True
        search = profile.added_tools + profile.calls + profile.call + profile.result + _SEARCH_QUERY
        deferred = (block for block in self.prompt.blocks if "deferred" in block.data)
        return sum(search + self.counter.tool(each.text) if each.kind is Kind.TOOL else math.inf for each in deferred)

    def thinking(self, block: Block, index: int) -> int:
        """Reasoning is billed by its hidden payload, of which we know only the length."""
        profile, signature = self.profile, block.data.get("signature", "")
        length = len(signature) * (4 / 3 if isinstance(signature, bytes) else 1)
        visible = self.counter.text(block.text) if block.kind is Kind.THINKING else 0
        likely = max(visible, self.behind(length))
        keeps = self.prompt.settings.get("reasoning.context", "all_turns" if profile.keeps_thinking else "")
        if keeps != "all_turns" and index < self.latest_turn():
            return 0
        if not signature and "id" in block.data:
            return self.bound(Size(likely, 0, math.inf, "is reasoning that the provider stores"), block.path)
        low = min(visible, 0.5 * likely) if signature else 0  # Some hosts drop reasoning that nothing vouches for.
        return self.bound(Size(likely, low, 1.5 * likely + profile.signature_error * length), block.path)

    def behind(self, ciphertext: float) -> float:
        """The tokens that so many characters of ciphertext are likely to hide."""
        return max(0, self.profile.signature_rate * (ciphertext - self.profile.signature_free))

    def latest_turn(self) -> int:
        """The index of the last block that a user wrote, in a message that returns no tool result."""
        if self.turn_start is None:
            blocks = self.prompt.blocks
            answers = {block.message for block in blocks if block.role == "tool"}
            asked = (
                index for index, block in enumerate(blocks) if block.role == "user" and block.message not in answers
            )
            self.turn_start = max(asked, default=0)
        return self.turn_start

    def attachment(self, block: Block) -> int:
        data, counter = block.data, self.counter
        cited = "citations" in data
        if block.text or (data.get("media_type") == "text/plain" and not data.keys() & {"content", "reference"}):
            return self.bound(text_document_size(counter.text(block.text), cited, self.profile), block.path)
        detail = data.get("detail") or self.prompt.settings.get("media_resolution")
        level = detail.lower().removeprefix("media_resolution_") if isinstance(detail, str) else "auto"
        size = counter.attachment(Attachment(block.kind, data.get("content", ""), level, cited))
        if "processed" in data:
            size = Size(size.tokens, 0, math.inf, "is cut or resampled by the provider")
        return self.bound(size._replace(low=0) if "nested" in data and block.role != "tool" else size, block.path)

    def other(self, block: Block) -> int:
        if tool := self.deferred.get(block.data.get("loads", "?")):
            return self.rendered(self.counter.tool(tool.text))
        size = self.counter.text(block.text) + self.behind(len(block.data.get("hidden", "")))
        kind = block.data.get("type")
        is_known = kind is None or kind in known_fields(self.prompt.api).opaque
        doubt = (
            "is a block whose size only the provider knows" if is_known else "is a block of a type that we do not know"
        )
        return self.bound(Size(size, 0, math.inf, doubt), block.path)
