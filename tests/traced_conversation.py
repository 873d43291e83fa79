"""The conversation that is recorded in each log format, and what the providers answer. Its fault is a clock."""

GPT, CLAUDE = "gpt-5.4", "claude-sonnet-4-6"
TOOL, ABOUT_TOOL, RESULT = "find_order", "Look an order up by its number.", "Order 4417 left the depot on Monday."
SCHEMA = {"type": "object", "properties": {"number": {"type": "string"}}, "required": ["number"]}
QUESTIONS = ["Hello, who is this?", "Where is my order 4417?", None, "Can I still change the address?"]
"""None stands for the turn that brings the tool's result."""
OUTPUT = 20

_POLICY = "".join(f"Rule {n}: confirm the order and the address before refund {n} is issued.\n" for n in range(150))


def system_text(turn):
    return f"Current time: 2026-09-21 14:0{turn}:1{turn}\n{_POLICY}"


def gpt_usage(turn):
    """The last turn reads a little, so that a format's way of counting reads shows."""
    tokens, details = 2660 + 30 * turn, {"cached_tokens": 128 * (turn == 3)}
    counts = {"prompt_tokens": tokens, "completion_tokens": OUTPUT, "total_tokens": tokens + OUTPUT}
    return counts | {"prompt_tokens_details": details}


def claude_usage(turn):
    read = 128 * (turn == 3)
    cached = {"cache_read_input_tokens": read, "cache_creation_input_tokens": 3450 - read}
    return {"input_tokens": 12 + 40 * turn, "output_tokens": OUTPUT, **cached}


def gpt_reply(turn, id):
    call = {"id": "call_1", "type": "function", "function": {"name": TOOL, "arguments": '{"number": "4417"}'}}
    message = {"content": None, "tool_calls": [call]} if turn == 1 else {"content": f"This is answer {turn}."}
    choice = {"index": 0, "finish_reason": "tool_calls" if turn == 1 else "stop"}
    choice["message"] = {"role": "assistant", **message}
    head = {"id": f"chatcmpl-{id}", "object": "chat.completion", "created": 1790000000 + turn, "model": GPT}
    return head | {"choices": [choice], "usage": gpt_usage(turn)}


def claude_reply(turn, id):
    call = {"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": {"number": "4417"}}
    content = [call if turn == 1 else {"type": "text", "text": f"This is answer {turn}."}]
    head = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": CLAUDE}
    return head | {
        "content": content,
        "stop_reason": "tool_use" if turn == 1 else "end_turn",
        "usage": claude_usage(turn),
    }
