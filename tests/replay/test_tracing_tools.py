"""One conversation with a clock in its system text, as each tool logs it.

The files under recordings/ were written by the real libraries: see record.py there. Bedrock's rows follow its published
schema, and so do the batches' results.
"""

import csv
import gzip
import io
import json
import random
from pathlib import Path

import pytest
from ci_support import run
from replay_support import lines, replayed, saved
from traced_conversation import CLAUDE, GPT, claude_reply, claude_usage, gpt_reply, gpt_usage, system_text

import promptflight

RECORDINGS = Path(__file__).with_name("recordings")
NAMES = sorted(path.name.removesuffix(".json.gz") for path in RECORDINGS.glob("*.json.gz"))
NO_PROMPTS = ("litellm-spend.gpt", "litellm-spend.claude", "litellm-spend-cut-short.gpt", "otel-no-content.gpt")
NO_CACHE_COUNTS = ("otel-otlp.gpt", "otel-no-content.gpt")
TURNS = range(4)


def recorded(name):
    text, rows = gzip.decompress((RECORDINGS / f"{name}.json.gz").read_bytes()).decode(), []
    while text := text.lstrip():
        row, end = json.JSONDecoder().raw_decode(text)
        rows, text = [*rows, row], text[end:]
    return rows


def bill(usage, model, **options):
    return float(sum(promptflight.cost(usage(turn), model, "2027-01-02", **options).total for turn in TURNS))


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def test_every_tool_is_recorded():
    tools = {"otel", "openllmetry", "pydantic", "openinference", "litellm", "langfuse", "langsmith"}
    assert {name.split(".")[0].split("-")[0] for name in NAMES} == tools


@pytest.mark.parametrize("name", NAMES)
def test_each_format_gives_the_same_bill_and_the_same_finding(name):
    result = replayed(RECORDINGS / f"{name}.json.gz")
    usage, model = (gpt_usage, GPT) if name.endswith("gpt") else (claude_usage, CLAUDE)
    expected = bill(usage, model)
    if name in NO_CACHE_COUNTS:
        expected = bill(lambda turn: usage(turn) | {"prompt_tokens_details": {}}, model)
    assert (result["billed"]["requests"], result["requests"], result["bad_rows"]) == (4, 4, [])
    assert result["cost"] == pytest.approx(expected)
    assert result["summary"]["cache_not_stated"] == 4 * (name in NO_CACHE_COUNTS)
    if name in NO_PROMPTS:
        assert (result["summary"]["bills_only"], result["wasted"], result["findings"]) == (4, None, [])
    else:
        assert rules(result) == [cause["cause"] for cause in result["waste_by_cause"]] == ["volatile-prefix"]
        assert result["wasted"] == pytest.approx(0.65 * expected, rel=0.1)
        assert "needs a cache marker" not in result["findings"][0]["message"]


def test_bills_alone_say_that_no_cause_can_be_given_and_pass_no_check():
    shown = run("replay", RECORDINGS / "litellm-spend.gpt.json.gz", "--fail-on", "error")
    assert "no cause of waste can be given" in shown.stdout and shown.exit_code == 1


@pytest.mark.parametrize("name", ["openllmetry.claude", "langsmith-langchain.gpt", "litellm-payload.gpt"])
def test_exports_that_overlap_in_any_order_count_each_call_once(name, tmp_path):
    rows, once = recorded(name), replayed(RECORDINGS / f"{name}.json.gz")
    for seed in range(3):
        saved(tmp_path / f"{seed}.jsonl", random.Random(seed).sample(rows, len(rows)))
    result = replayed(tmp_path)
    assert [result[key] for key in ("requests", "cost", "wasted")] == [4, once["cost"], once["wasted"]]


def span(id, parent=None, tokens=(900, 1), second=0, **attributes):
    counts = {"gen_ai.usage.input_tokens": tokens[0], "gen_ai.usage.output_tokens": tokens[1]}
    times = {"start_time": f"2027-01-02T10:00:0{second}Z", "end_time": "2027-01-02T10:00:09Z"}
    attributes = {"gen_ai.request.model": GPT, **counts, **attributes}
    return {"context": {"trace_id": "t", "span_id": id}, "parent_id": parent, **times, "attributes": attributes}


def test_equal_calls_side_by_side_are_not_one_call():
    assert replayed("-", stdin=lines(span(id, "root") for id in "abc"))["requests"] == 3


@pytest.mark.parametrize("second", [0, 1])
def test_a_span_that_adds_up_its_children_is_not_counted_again(second):
    rows = [span("a", "outer", second=second), span("b", "outer", (700, 2), second), span("outer", tokens=(1600, 3))]
    result = replayed("-", stdin=lines(rows))
    assert (result["requests"], result["tokens"]["fresh"]) == (2, 1600)


def healthy_claude_spans(cached):
    for turn in TURNS:
        messages = [{"role": "user", "parts": [{"type": "text", "content": f"Question {turn}"}]}]
        kind = "cache_read" if turn else "cache_creation"
        attributes = {
            "gen_ai.request.model": CLAUDE,
            "gen_ai.system_instructions": json.dumps([{"type": "text", "content": system_text(0).partition("\n")[2]}]),
            "gen_ai.input.messages": json.dumps(messages),
            f"gen_ai.usage.{kind}.input_tokens": 3000 * cached,
        }
        yield span(str(turn), tokens=(3020, 9), second=turn, **attributes)


def test_only_the_bill_shows_whether_a_format_without_markers_had_one():
    cached, uncached = (replayed("-", stdin=lines(healthy_claude_spans(cached))) for cached in (True, False))
    assert (cached["findings"], cached["wasted"]) == ([], 0)
    assert rules(uncached) == ["missing-breakpoint"] and uncached["wasted"] > 0


def test_tools_that_the_log_leaves_out_give_no_miss():
    messages = json.dumps(
        [{"role": "system", "parts": [{"type": "text", "content": system_text(0).partition("\n")[2]}]}]
    )
    attributes = {"gen_ai.input.messages": messages, "gen_ai.usage.cache_read.input_tokens": 0}
    result = replayed("-", stdin=lines(span(str(turn), None, (9000, 1), turn, **attributes) for turn in TURNS))
    assert (result["requests"], result["wasted"], result["estimate_error"]["requests"]) == (4, 0, 0)


def test_the_older_flat_attributes_and_a_table_of_phoenix():
    def flat(turn):
        texts = {"gen_ai.prompt.0.content": system_text(turn), "gen_ai.prompt.1.content": "Hi"}
        roles = {"gen_ai.prompt.0.role": "system", "gen_ai.prompt.1.role": "user"}
        return span(str(turn), None, (2660, 20), turn, **texts, **roles)

    def phoenix(turn):
        messages = [{"message.role": "system", "message.content": system_text(turn)}]
        counts = {"attributes.llm.token_count.prompt": 2660.0, "attributes.llm.token_count.completion": 20.0}
        head = {"context.span_id": str(turn), "span_kind": "LLM", "start_time": 1798884000000 + turn}
        return head | counts | {"attributes.llm.model_name": GPT, "attributes.llm.input_messages": messages}

    first, second = (replayed("-", stdin=lines(map(form, TURNS))) for form in (flat, phoenix))
    assert rules(first) == rules(second) == ["volatile-prefix"] and first["cost"] == second["cost"]


def test_an_export_as_csv():
    [page], text = recorded("langfuse-export.gpt"), io.StringIO()
    writer = csv.DictWriter(text, page["data"][0])
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, dict) else v for k, v in row.items()} for row in page["data"])
    result = replayed("-", stdin=text.getvalue().encode("utf-8-sig"))
    assert (result["cost"], rules(result)) == (pytest.approx(bill(gpt_usage, GPT)), ["volatile-prefix"])


def claude_body(turn):
    system = [{"type": "text", "text": system_text(turn), "cache_control": {"type": "ephemeral"}}]
    return {"max_tokens": 100, "system": system, "messages": [{"role": "user", "content": f"Question {turn}"}]}


def bedrock_row(turn, operation):
    usage, body, answer = claude_usage(turn), claude_body(turn), claude_reply(turn, turn)
    read, write = usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"]
    counts = {"inputTokenCount": usage["input_tokens"], "cacheReadInputTokenCount": read}
    if operation == "Converse":
        system = [{"text": system_text(turn)}, {"cachePoint": {"type": "default"}}]
        body = {"system": system, "messages": [{"role": "user", "content": [{"text": f"Question {turn}"}]}]}
        cached = {"cacheReadInputTokens": read, "cacheWriteInputTokens": write}
        answer = {"usage": {"inputTokens": usage["input_tokens"], "outputTokens": 20, **cached}}
    elif operation == "InvokeModelWithResponseStream":
        ending = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 20}}
        answer = [{"type": "message_start", "message": answer}, ending]
    return {
        "schemaType": "ModelInvocationLog",
        "timestamp": f"2027-01-02T10:00:0{turn}Z",
        "requestId": str(turn),
        "operation": operation,
        "modelId": f"global.anthropic.{CLAUDE}",
        "input": {"inputBodyJson": body, **counts, "cacheWriteInputTokenCount": write},
        "output": {"outputBodyJson": answer, "outputTokenCount": 20},
    }


BEDROCK_SAVED = {
    "s3": lines,
    "cloudwatch-cli": lambda rows: json.dumps({"events": [{"message": json.dumps(row)} for row in rows]}, indent=4),
    "cloudwatch-export": lambda rows: "".join(f"{row['timestamp']} {json.dumps(row)}\n" for row in rows),
}


@pytest.mark.parametrize("form", BEDROCK_SAVED)
@pytest.mark.parametrize("operation", ["InvokeModel", "InvokeModelWithResponseStream", "Converse"])
def test_a_bedrock_invocation_log(operation, form):
    result = replayed("-", stdin=BEDROCK_SAVED[form]([bedrock_row(turn, operation) for turn in TURNS]))
    assert (result["cost"], rules(result)) == (pytest.approx(bill(claude_usage, CLAUDE)), ["volatile-prefix"])


def test_bedrock_bodies_in_files_of_their_own(tmp_path):
    rows = [bedrock_row(turn, "InvokeModel") for turn in TURNS]
    (tmp_path / "data").mkdir()
    for row in rows:
        name = f"data/{row['requestId']}_input.json.gz"
        (tmp_path / name).write_bytes(gzip.compress(json.dumps(row["input"].pop("inputBodyJson")).encode()))
        row["input"]["inputBodyS3Path"], row["output"]["outputBodyJson"] = f"s3://bucket/2027/{name}", None
    alone, with_bodies = replayed(saved(tmp_path / "log.json", rows)), replayed(tmp_path)
    assert alone["cost"] == with_bodies["cost"] == pytest.approx(bill(claude_usage, CLAUDE))
    assert (alone["summary"]["bills_only"], with_bodies["requests"], rules(with_bodies)) == (4, 4, ["volatile-prefix"])


def openai_batch(turn):
    body = {"model": GPT, "messages": [{"role": "system", "content": system_text(turn)}]}
    answer = {"response": {"status_code": 200, "body": gpt_reply(turn, turn)}, "error": None}
    failure = {"response": None, "error": {"code": "batch_expired"}}
    return {"method": "POST", "url": "/v1/chat/completions", "body": body}, answer if turn in TURNS else failure


def anthropic_batch(turn):
    result = {"type": "succeeded", "message": claude_reply(turn, turn)} if turn in TURNS else {"type": "errored"}
    return {"params": claude_body(turn) | {"model": CLAUDE}}, {"result": result}


@pytest.mark.parametrize(
    ("batch", "usage", "model"), [(openai_batch, gpt_usage, GPT), (anthropic_batch, claude_usage, CLAUDE)]
)
def test_a_batchs_output_is_joined_to_its_input(batch, usage, model, tmp_path):
    inputs, outputs = ([batch(turn)[side] | {"custom_id": f"n{turn}"} for turn in range(5)] for side in (0, 1))
    alone = replayed(saved(tmp_path / "a_output.jsonl", reversed(outputs)))
    saved(tmp_path / "b_input.jsonl", inputs)
    joined = replayed(tmp_path)
    assert alone["cost"] == joined["cost"] == pytest.approx(bill(usage, model, service_tier="batch"))
    assert (joined["billed"]["requests"], joined["requests"], joined["summary"]["failed_calls"]) == (4, 4, 1)
    assert (rules(alone), rules(joined)) == ([], ["volatile-prefix"])


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"modelId": CLAUDE, "input": {"payload": {"messages": []}}}, "no known format"),
        ({"request": {"model": GPT, "messages": ["Hi"]}, "stats": {"promptTokens": 9}}, "layout that is not known"),
        ({"model": GPT, "messages": [{"speaker": "user", "says": "Hi"}]}, "form that is not known"),
        ({"id": "trace", "timestamp": 1798884000, "input": "Hi", "output": "Hello"}, "no known format"),
        (span("a", **{"gen_ai.input.messages": '[{"role": "user", "par'}), "without its prompt"),
        (span("a", **{"gen_ai.prompt.7.role": "user", "gen_ai.prompt.7.content": "Hi"}), "attributes were dropped"),
        (span("a", **{"gen_ai.usage.total_tokens": 2000}), "kind is not known"),
        (span("a") | {"attributes": {"ai.usage.promptTokens": 9}}, "convention that is not known"),
    ],
)
def test_a_row_that_is_half_understood_is_a_bad_row_and_fails_a_gate(row, reason):
    log = lines([span("good", second=9, tokens=(5, 5)), row])
    assert reason in replayed("-", stdin=log)["bad_rows"][0]["reason"]
    assert (run("replay", "-", stdin=log).exit_code, run("replay", "-", "--max-cost", 9, stdin=log).exit_code) == (0, 1)


def _spoilt(value, rng):
    """With one value somewhere in it replaced by another kind."""
    if isinstance(value, str) and value[:1] in "{[" and value and rng.random() < 0.9:
        try:
            return json.dumps(_spoilt(json.loads(value), rng))
        except ValueError:
            return value[:9]
    if not (isinstance(value, dict | list) and value and rng.random() < 0.9):
        return rng.choice([None, 7, -1.5, "", "x", [], [[]], [7], {}, {"0": 1}, True])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    value[key] = _spoilt(value[key], rng)
    return value


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("claude")])
def test_no_damage_to_a_row_ends_the_run(name):
    rng, rows = random.Random(name), recorded(name)
    log = lines([span("good"), *(_spoilt(_spoilt(rng.choice(rows), rng), rng) for _ in range(40))])
    assert replayed("-", stdin=log)["requests"] >= 1


def test_an_output_that_repeats_its_input_is_counted_once(tmp_path):
    inputs = [{"recordId": f"n{turn}", "modelInput": claude_body(turn)} for turn in TURNS]
    outputs = [row | {"modelOutput": claude_reply(turn, turn)} for turn, row in enumerate(inputs)]
    alone = replayed(saved(tmp_path / "batch.jsonl.out", outputs), "--model", CLAUDE)
    saved(tmp_path / "batch.jsonl", inputs)
    both = replayed(tmp_path, "--model", CLAUDE)
    assert alone["cost"] == both["cost"] == pytest.approx(bill(claude_usage, CLAUDE, service_tier="batch"))
    assert rules(alone) == rules(both) == ["volatile-prefix"]


def test_a_bill_with_a_key_is_no_batch():
    result = replayed("-", stdin=lines({"key": "team", "model": GPT, "usage": gpt_usage(turn)} for turn in TURNS))
    assert (result["cost"], result["summary"]["bills_only"]) == (pytest.approx(bill(gpt_usage, GPT)), 4)
