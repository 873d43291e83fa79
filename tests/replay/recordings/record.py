"""Records one faulty conversation through real tracing libraries, against a loopback provider.

    pip install -r tests/replay/recordings/requirements.txt
    PYTHONPATH=tests python tests/replay/recordings/record.py [NAME...]

The conversation has a clock at the top of its system text, one tool and one call of it. Each recording runs in a
process of its own, since the libraries patch the SDKs.
"""

import gzip
import json
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

from traced_conversation import (
    ABOUT_TOOL,
    CLAUDE,
    GPT,
    QUESTIONS,
    RESULT,
    SCHEMA,
    TOOL,
    claude_reply,
    gpt_reply,
    system_text,
)

HERE = Path(__file__).parent
LITELLM_DOWNLOADS = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
os.environ |= {
    **{f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS},
    "AWS_EC2_METADATA_DISABLED": "true",
    "OPENAI_API_KEY": "none",
    "ANTHROPIC_API_KEY": "none",
    "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
}
RECORDERS, POSTED = {}, []


class Handler(BaseHTTPRequestHandler):
    """Both providers, and a sink for whatever else is posted."""

    turn = 0

    def do_POST(self):
        body, answer = self.rfile.read(int(self.headers.get("content-length", 0))), {}
        if reply := {"completions": gpt_reply, "messages": claude_reply}.get(self.path.split("?")[0].split("/")[-1]):
            time.sleep(0.02)
            answer, Handler.turn = reply(Handler.turn, uuid4().hex), Handler.turn + 1
        elif body:
            POSTED.append((self.headers, body))
        text = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(text))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_PATCH = do_POST

    def log_message(self, *args):
        pass


def recorder(function):
    RECORDERS[function.__name__.replace("_", "-")] = function


def talk_to_gpt(create, model=GPT, marker=None):
    tool = {"type": "function", "function": {"name": TOOL, "description": ABOUT_TOOL, "parameters": SCHEMA}}
    history = []
    for turn, question in enumerate(QUESTIONS):
        history += [{"role": "user", "content": question}] if question else []
        system = [{"type": "text", "text": system_text(turn), **marker}] if marker else system_text(turn)
        messages = [{"role": "system", "content": system}, *history]
        reply = create(model=model, messages=messages, tools=[tool]).choices[0].message
        history.append({key: value for key, value in reply.model_dump().items() if value})
        history += [{"role": "tool", "tool_call_id": call.id, "content": RESULT} for call in reply.tool_calls or ()]


MARKER = {"cache_control": {"type": "ephemeral"}}


def talk_to_claude(create):
    tool, history = {"name": TOOL, "description": ABOUT_TOOL, "input_schema": SCHEMA}, []
    for turn, question in enumerate(QUESTIONS):
        history += [{"role": "user", "content": question}] if question else []
        system = [{"type": "text", "text": system_text(turn), **MARKER}]
        reply = create(model=CLAUDE, max_tokens=100, system=system, messages=list(history), tools=[tool])
        history.append({"role": "assistant", "content": [part.model_dump(exclude_none=True) for part in reply.content]})
        if (call := reply.content[-1]).type == "tool_use":
            result = {"type": "tool_result", "tool_use_id": call.id, "content": RESULT}
            history.append({"role": "user", "content": [result]})


def talk_through_langchain(family, callbacks=()):
    from langchain_anthropic import ChatAnthropic
    from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
    from langchain_core.runnables import RunnableLambda
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model=GPT, use_responses_api=False) if family == "gpt" else ChatAnthropic(model=CLAUDE)
    chain = RunnableLambda(list) | model.bind_tools([{"name": TOOL, "description": ABOUT_TOOL, "parameters": SCHEMA}])
    history = []
    for turn, question in enumerate(QUESTIONS):
        history += [HumanMessage(question)] if question else []
        system = system_text(turn) if family == "gpt" else [{"type": "text", "text": system_text(turn), **MARKER}]
        history.append(reply := chain.invoke([SystemMessage(system), *history], {"callbacks": list(callbacks)}))
        history += [ToolMessage(RESULT, tool_call_id=call["id"]) for call in reply.tool_calls]


def talk(family, wrap=lambda client: client):
    import anthropic
    import openai

    if family == "gpt":
        talk_to_gpt(wrap(openai.OpenAI()).chat.completions.create)
    else:
        talk_to_claude(wrap(anthropic.Anthropic()).messages.create)


def tracing():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter.get_finished_spans


def as_otlp(spans):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    return as_lines([MessageToDict(encode_spans(spans))])


def as_console(spans):
    return "".join(span.to_json() + "\n" for span in spans)


def as_lines(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


def _otel(family, content):
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = content
    spans = tracing()
    OpenAIInstrumentor().instrument()
    talk(family)
    return spans()


@recorder
def otel_otlp(family):
    return family == "gpt" and as_otlp(_otel(family, "SPAN_ONLY"))


@recorder
def otel_no_content(family):
    return family == "gpt" and as_console(_otel(family, "NO_CONTENT"))


@recorder
def openllmetry(family):
    from opentelemetry.instrumentation.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.openai import OpenAIInstrumentor

    spans = tracing()
    (OpenAIInstrumentor if family == "gpt" else AnthropicInstrumentor)().instrument()
    talk(family)
    return as_console(spans())


@recorder
def pydantic_ai(family):
    from pydantic_ai import Agent, Tool

    spans, history = tracing(), []
    Agent.instrument_all()
    model = f"openai-chat:{GPT}" if family == "gpt" else f"anthropic:{CLAUDE}"
    tool = Tool.from_schema(lambda **_: RESULT, TOOL, ABOUT_TOOL, SCHEMA)
    settings = {} if family == "gpt" else {"anthropic_cache_instructions": True, "max_tokens": 100}
    agent = Agent(model, instructions=lambda: system_text(Handler.turn), tools=[tool], model_settings=settings)
    for question in filter(None, QUESTIONS):
        history = agent.run_sync(question, message_history=history).all_messages()
    return as_otlp(spans())


def _openinference(family):
    from openinference.instrumentation.anthropic import AnthropicInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    (OpenAIInstrumentor if family == "gpt" else AnthropicInstrumentor)().instrument()


@recorder
def openinference(family):
    spans = tracing()
    _openinference(family)
    talk(family)
    return as_otlp(spans())


@recorder
def openinference_langchain(family):
    from openinference.instrumentation.langchain import LangChainInstrumentor

    spans = tracing()
    LangChainInstrumentor().instrument()
    talk_through_langchain(family)
    return as_console(spans())


@recorder
def openinference_twice(family):
    """LangChain and the SDK under it each report every call."""
    from openinference.instrumentation.langchain import LangChainInstrumentor

    spans = tracing()
    LangChainInstrumentor().instrument()
    _openinference(family)
    talk_through_langchain(family)
    return as_otlp(spans())


def _litellm(family, row_of):
    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    rows = []

    class Logger(CustomLogger):
        def log_success_event(self, kwargs, response_obj, start_time, end_time):
            rows.append(row_of(kwargs, response_obj, start_time, end_time))

    litellm.telemetry = False
    litellm.callbacks.append(Logger())
    talk_to_gpt(litellm.completion, *((f"openai/{GPT}",) if family == "gpt" else (f"anthropic/{CLAUDE}", MARKER)))
    time.sleep(2)  # It logs in the background.
    return rows


@recorder
def litellm_payload(family):
    return as_lines(_litellm(family, lambda kwargs, *_: kwargs["standard_logging_object"]))


def _spend_logs(family, stores_prompts):
    import litellm
    from litellm.proxy import proxy_server
    from litellm.proxy.spend_tracking.spend_tracking_utils import get_logging_payload

    proxy_server.general_settings["store_prompts_in_spend_logs"] = stores_prompts
    completion = litellm.completion
    litellm.completion = lambda **body: completion(**body, proxy_server_request={"body": json.loads(json.dumps(body))})
    return json.dumps(_litellm(family, get_logging_payload), default=str)


@recorder
def litellm_spend(family):
    return _spend_logs(family, False)


@recorder
def litellm_spend_with_prompts(family):
    os.environ["MAX_STRING_LENGTH_PROMPT_IN_DB"] = "100000"
    return _spend_logs(family, True)


@recorder
def litellm_spend_cut_short(family):
    return family == "gpt" and _spend_logs(family, True)


@recorder
def litellm_otel(family):
    import litellm

    spans = tracing()
    litellm.callbacks.append("otel")
    _litellm(family, lambda *_: None)
    return as_console(spans())


def _langfuse_openai():
    spans = tracing()
    import langfuse.openai  # noqa: F401 - it patches the SDK

    talk("gpt")
    return spans()


def _langfuse_langchain(family):
    spans = tracing()
    from langfuse.langchain import CallbackHandler

    talk_through_langchain(family, [CallbackHandler()])
    return spans()


def _observation(span):
    """Only Langfuse's server exports, so this fills the SDK's model of an export with what the SDK sent."""
    from langfuse.api import ObservationV2

    given = {key.removeprefix("langfuse.observation."): value for key, value in span.attributes.items()}
    usage = json.loads(given.get("usage_details", "{}"))
    if "prompt_tokens" in usage:  # The server makes OpenAI's counts exclusive.
        read = usage["prompt_tokens_details"]["cached_tokens"]
        counts = usage["prompt_tokens"] - read, read, usage["completion_tokens"], usage["total_tokens"]
        usage = dict(zip(("input", "input_cached_tokens", "output", "total"), counts, strict=True))
    observation = ObservationV2(
        id=f"{span.context.span_id:016x}",
        trace_id=f"{span.context.trace_id:032x}",
        parent_observation_id=span.parent and f"{span.parent.span_id:016x}",
        project_id="project",
        start_time=datetime.fromtimestamp(span.start_time / 1e9, UTC),
        end_time=datetime.fromtimestamp(span.end_time / 1e9, UTC),
        type=given["type"].upper(),
        name=span.name,
        input=given.get("input"),
        output=given.get("output"),
        model=given.get("model.name"),
        model_parameters=json.loads(given.get("model.parameters", "{}")),
        usage_details=usage,
    )
    return json.loads(observation.json(by_alias=True))


@recorder
def langfuse_spans(family):
    return family == "gpt" and as_console(_langfuse_openai())


@recorder
def langfuse_langchain_spans(family):
    return as_console(_langfuse_langchain(family))


@recorder
def langfuse_export(family):
    spans = _langfuse_openai() if family == "gpt" else _langfuse_langchain(family)
    own = [span for span in reversed(spans) if "langfuse.observation.type" in span.attributes]
    return json.dumps({"data": list(map(_observation, own)), "meta": {}})


def _langsmith_runs():
    """What the client posted, put together as `Client.list_runs` returns it."""
    from langsmith.run_trees import get_cached_client
    from langsmith.schemas import Run

    get_cached_client().flush()
    runs = {}
    for headers, body in POSTED:
        form = message_from_bytes(f"content-type: {headers['content-type']}\r\n\r\n".encode() + body)
        for part in form.get_payload():
            _, run, *key = part.get_param("name", header="content-disposition").split(".")
            value = json.loads(part.get_payload(decode=True))
            runs.setdefault(run, {}).update({key[0]: value} if key else {k: v for k, v in value.items() if v})
    return "".join(Run(**run).model_dump_json() + "\n" for run in reversed(runs.values()))


@recorder
def langsmith(family):
    os.environ["LANGSMITH_TRACING"] = "true"
    from langsmith.wrappers import wrap_anthropic, wrap_openai

    talk(family, wrap_openai if family == "gpt" else wrap_anthropic)
    return _langsmith_runs()


@recorder
def langsmith_langchain(family):
    os.environ["LANGSMITH_TRACING"] = "true"
    talk_through_langchain(family)
    return _langsmith_runs()


def record(name, family):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ |= dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1")
    hosts = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "LANGFUSE_BASE_URL", "LANGFUSE_HOST", "LANGSMITH_ENDPOINT")
    os.environ |= dict.fromkeys((*hosts, "OTEL_EXPORTER_OTLP_ENDPOINT"), url)
    os.environ |= dict.fromkeys(("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY"), "none")
    os.environ["LANGSMITH_DISABLE_RUN_COMPRESSION"] = "true"
    if text := RECORDERS[name](family):
        (HERE / f"{name}.{family}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        record(*sys.argv[2:])
    else:
        for name in sys.argv[1:] or RECORDERS:
            for family in ("gpt", "claude"):
                subprocess.run([sys.executable, __file__, "--one", name, family])
