"""`promptflight run`, on programs that know nothing of it."""

import json
import os
import signal
import socket
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import httpx
import pytest
from ci_support import without_price_warning
from guard_support import POLICY

RUN = [sys.executable, "-m", "promptflight", "run", "--also-write", "json=report.json"]
COMMON = """
import os
from datetime import datetime
from pathlib import Path

URL = os.environ["PROVIDER"]
TEMPLATE = Path("prompts/desk.md").read_text()

def now():
    return datetime.now().isoformat()
"""
FRAMEWORKS = {
    "langchain": """
        from langchain_core.prompts import ChatPromptTemplate
        from langchain_openai import ChatOpenAI

        prompt = ChatPromptTemplate.from_messages([("system", TEMPLATE), ("user", "{question}")])
        chain = prompt | ChatOpenAI(model="gpt-5.4", api_key="test", base_url=URL)

        async def answer(question):
            return (await chain.ainvoke({"now": now(), "question": question})).text  # Sent here.
    """,
    "pydantic-ai": """
        from pydantic_ai import Agent
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        model = OpenAIChatModel("gpt-5.4", provider=OpenAIProvider(base_url=URL, api_key="test"))
        agent = Agent(model, instructions=lambda: TEMPLATE.format(now=now()))

        async def answer(question):
            return (await agent.run(question)).output  # Sent here.
    """,
    "agents-sdk": """
        from agents import Agent, OpenAIProvider, RunConfig, Runner

        agent = Agent("desk", model="gpt-5.4", instructions=lambda _, __: TEMPLATE.format(now=now()))
        config = RunConfig(model_provider=OpenAIProvider(api_key="test", base_url=URL), tracing_disabled=True)

        async def answer(question):
            return (await Runner.run(agent, question, run_config=config)).final_output  # Sent here.
    """,
}
SERVICE = """
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

async def ask(request):
    return PlainTextResponse(await answer(request.query_params["q"]))

app = Starlette(routes=[Route("/", ask)])
"""
BY_HAND = """
import httpx

def ask(question="Hi", path="chat/completions"):
    messages = [{"role": "system", "content": TEMPLATE.format(now=now())}, {"role": "user", "content": question}]
    return httpx.post(f"{URL}/{path}", json={"model": "gpt-5.4", "messages": messages}).json()
"""
NO_NETWORK = """
import sys

def no_network(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the network is off")

sys.addaudithook(no_network)
"""


@pytest.fixture
def app(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROVIDER", server.url)

    def write(*parts, has_clock=False, settings=""):
        Path("prompts").mkdir(exist_ok=True)
        Path("prompts/desk.md").write_text(
            "You answer for the harbour.\n\n" + "It is now {now}.\n" * has_clock + POLICY
        )
        Path("promptflight.toml").write_text(settings)
        Path("app.py").write_text("".join(map(textwrap.dedent, (COMMON, *parts))))

    return write


def run(*options, program=(sys.executable, "app.py"), **more):
    return subprocess.run([*RUN, *options, "--", *program], capture_output=True, text=True, timeout=120, **more)


def report():
    return json.loads(Path("report.json").read_text())


def assert_found_at_the_template(has_clock):
    lines = Path("app.py").read_text().split("\n")
    sent = next(number for number, line in enumerate(lines, 1) if line.endswith("# Sent here."))
    found = [
        (
            each["rule"],
            each["severity"],
            each["path"],
            each["line"],
            [(it["path"], it["line"]) for it in each["related"]],
        )
        for each in report()["findings"]
    ]
    assert found == [("volatile-prefix", "error", "prompts/desk.md", 3, [("app.py", sent)])] * has_clock
    [prompt] = report()["prompts"]
    assert (prompt["name"], prompt["requests"], report()["summary"]["requests"]) == ("app.py::answer", 3, 3)
    assert (prompt["cacheable_share"] < 0.1) is has_clock
    assert prompt["spent"] > 0 < prompt["headroom"]


@pytest.mark.skipif(os.name != "posix", reason="hands a socket to the server")
@pytest.mark.parametrize("has_clock", [True, False])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_service_under_uvicorn(app, framework, has_clock):
    app(FRAMEWORKS[framework], SERVICE, has_clock=has_clock)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uvicorn = [Path(sys.executable).with_name("uvicorn"), "app:app", "--fd", str(listener.fileno())]
        process = subprocess.Popen([*RUN, "--", *uvicorn], pass_fds=[listener.fileno()], start_new_session=True)
        try:
            for question in ("Is berth 4 free?", "When is high tide?", "What is the fee?"):
                url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
                assert httpx.get(url, params={"q": question}, timeout=100).text == "Hello there"
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == has_clock
    assert_found_at_the_template(has_clock)


@pytest.mark.parametrize("has_clock", [True, False])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_dry_run_with_the_network_off(app, server, framework, has_clock):
    script = "import asyncio\nfor question in 'abc':\n    print(asyncio.run(answer(question)))"
    app(NO_NETWORK, FRAMEWORKS[framework], script, has_clock=has_clock)
    done = run("--dry-run")
    assert (done.returncode, done.stdout.count("Placeholder answer"), server.sent) == (has_clock, 3, [])
    assert_found_at_the_template(has_clock)


def test_a_clock_that_has_not_ticked_yet_is_still_reported(app):
    app(BY_HAND, "now = lambda text=datetime.now().strftime('%A %H:%M'): text\nask('a'), ask('b')", has_clock=True)
    assert run().returncode == 1
    assert [(each["severity"], each["line"]) for each in report()["findings"]] == [("warning", 3)]


def test_the_program_keeps_its_streams_arguments_and_failure(app):
    app(BY_HAND, "import sys\nask()\nprint(input(), *sys.argv[1:])\nprint('oops', file=sys.stderr)\nsys.exit(7)")
    done = run(program=[sys.executable, "app.py", "--dry-run", "-v"], input="typed\n")
    assert (done.returncode, done.stdout) == (7, "typed --dry-run -v\n")
    assert without_price_warning(done.stderr).startswith("oops\nNo findings. Checked 1 request of 1 prompt.")
    assert "app.py::ask" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_program_that_a_signal_ends_is_reported_on(app):
    app(BY_HAND, "import time\nask()\nprint('ready', flush=True)\ntime.sleep(100)")
    with subprocess.Popen([*RUN, "--", sys.executable, "app.py"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
    assert (process.returncode, report()["summary"]["requests"]) == (128 + signal.SIGTERM, 1)


def test_children_are_compared_with_each_other(app):
    app(
        BY_HAND,
        """
        import multiprocessing, subprocess, sys
        if __name__ == "__main__":
            subprocess.run([sys.executable, "-c", "import app; app.ask()"], env={"PROVIDER": URL}, check=True)
            for method in multiprocessing.get_all_start_methods():
                (child := multiprocessing.get_context(method).Process(target=ask)).start()
                child.join()
        """,
        has_clock=True,
    )
    assert run().returncode == 1
    assert report()["summary"]["requests"] > 1
    assert [(each["severity"], each["line"]) for each in report()["findings"]] == [("error", 3)]


@pytest.mark.parametrize(
    ("settings", "comment", "rules"),
    [
        ("", "  # promptflight: ignore[volatile-prefix] we know", []),
        ('per-file-ignores = { "prompts/" = ["volatile-prefix"] }', "", []),
        ('ignore = ["volatile-prefix"]\n[prompts."app.py::ask"]\nmax-tokens = 99', "", ["over-budget"]),
        ('ignore = ["volatile-prefix"]\n[prompts."prompts/*.md"]\nmax-tokens = 99', "", ["over-budget"]),
        ('ignore = ["volatile-prefix"]\n[prompts."other.py"]\nmax-tokens = 99', "", []),
    ],
)
def test_budgets_and_ignores_apply(app, settings, comment, rules):
    app(BY_HAND.rstrip() + comment, "\nask(), ask()", has_clock=True, settings=settings)
    done = run("--output-format", "json")
    assert (done.returncode, [each["rule"] for each in json.loads(done.stdout)["findings"]]) == (bool(rules), rules)


def test_a_run_that_checks_nothing_fails(app):
    app("")
    done = run()
    assert (done.returncode, "no model call was checked" in done.stderr) == (2, True)
    assert "with -I" in run("--dry-run", program=[sys.executable, "-I", "app.py"]).stderr
    assert "cannot run no-such-program" in run(program=["no-such-program"]).stderr


def test_a_refusal_that_the_program_catches_fails_the_run(app, server):
    catching = """
        import contextlib, urllib.request
        ask()
        with contextlib.suppress(Exception):
            ask(path="embeddings?key=SECRET")
        with contextlib.suppress(Exception):
            urllib.request.urlopen(f"{URL}/v1/messages", b"{}")
    """
    app(BY_HAND, catching)
    done = run("--dry-run")
    assert (done.returncode, done.stderr.count("the dry run refused"), server.sent) == (2, 2, [])
    assert "SECRET" not in done.stderr


def test_a_program_in_an_environment_without_promptflight_keeps_its_own_start_up(app, tmp_path, monkeypatch):
    app(BY_HAND, "ask()\nprint(os.environ['STARTED'])")
    venv.create(tmp_path / "env")
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "sitecustomize.py").write_text("import os\nos.environ['STARTED'] = 'yes'")
    for name in ("httpx", "httpcore", "h11", "idna", "certifi", "anyio", "typing_extensions.py"):
        (libraries / name).symlink_to(Path(httpx.__file__).parents[1] / name)
    monkeypatch.setenv("PYTHONPATH", str(libraries))
    done = run("--dry-run", program=[tmp_path / "env/bin/python", "app.py"])
    assert (done.returncode, done.stdout, report()["summary"]["requests"]) == (0, "yes\n", 1)
