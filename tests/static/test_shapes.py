"""Shapes that applications have, beyond a single function."""

import pytest
from static_support import assert_findings

CLAUDE = 'anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=99'
MARK = '"cache_control": {"type": "ephemeral"}'

PROGRAMS = {
    "unsorted rows": """
        def ask(db, q):
            cursor = db.cursor()
            cursor.execute("SELECT name FROM plans")
            plans = ", ".join(row[0] for row in cursor.fetchall())
            return send(f"Plans: {plans}. {POLICY}", q)  # <- warning unstable-order
    """,
    "sorted rows": """
        import sqlite3
        DB = sqlite3.connect("shop.db")
        def ask(q):
            plans = ", ".join(name for (name,) in DB.execute("SELECT name FROM plans ORDER BY name").fetchall())
            codes = sorted(DB.execute("SELECT code FROM plans"))
            return send(f"Plans: {plans} {codes}. {POLICY}", q)
    """,
    "a folder of guides": {
        "app.py": """
            def ask(q):
                guides = [path.read_text() for path in Path("guides").glob("*.md")]
                return send("\\n".join(guides) + POLICY, q)  # <- warning unstable-order
        """,
        "guides/a.md": "One.",
        "guides/b.md": "Two.",
    },
    "a sorted folder": {
        "app.py": """
            def ask(q):
                return send("".join(open(f"guides/{name}").read() for name in sorted(os.listdir("guides"))) + POLICY, q)
        """,
        "guides/a.md": "One.",
        "guides/b.md": "Two.",
    },
    "futures as keys": """
        from concurrent.futures import as_completed
        def ask(pool, q):
            pending, texts = {pool.submit(lambda: POLICY): name for name in ("a", "b")}, {}
            for future in as_completed(pending):
                texts[pending[future]] = future.result()
            return send("".join(texts.values()), q)  # <- warning unstable-order
    """,
    "a set that is only tested": """
        HIDDEN = {"a", "b"}
        def ask(q):
            return send(f"{[name for name in ('a', 'c') if name not in HIDDEN]} {len(HIDDEN)} {POLICY}", q)
    """,
    "a dict made from a set": """
        def ask(q):
            limits = {name: 3 for name in {"gold", "silver"}}
            return send(json.dumps(limits) + POLICY, q)  # <- warning unstable-order
    """,
    "the same with sorted keys": """
        def ask(q):
            return send(json.dumps({name: 3 for name in {"gold", "silver"}}, sort_keys=True) + POLICY, q)
    """,
    "a cut past the tier": """
        def ask(document, q):
            text = document[:2_000_000] + q
            return client.responses.create(model="gpt-5.6-terra", input=text)  # <- warning price-tier
    """,
    "a cut under the tier": """
        def ask(document, q):
            return client.responses.create(model="gpt-5.6-terra", input=document[:600_000] + q)
    """,
    "a token budget past the tier": """
        BUDGET = 900_000
        def ask(history, count_tokens):
            if count_tokens(history) > BUDGET:
                history[:] = history[-2:]
            return client.responses.create(model="gpt-5.6-terra", input=history)  # <- warning price-tier
    """,
    "history from a store": """
        def ask(store, session_id, q):
            history = store.load(session_id)
            system = {"role": "system", "content": f"{POLICY} It is {datetime.now()}."}  # <- error volatile-prefix
            return litellm.completion(model="gpt-4.1", messages=[system] + history + [{"role": "user", "content": q}])
    """,
    "the user's name ahead of history only": """
        def ask(user, history, q):
            system = {"role": "system", "content": f"{POLICY} You are helping {user.name}."}
            return litellm.completion(model="gpt-4.1", messages=[system, *history, {"role": "user", "content": q}])
    """,
    "the system message is refreshed": """
        class Chat:
            def __init__(self):
                self.messages = [{"role": "system", "content": POLICY}]
            def ask(self, q):
                self.messages[0]["content"] = f"{POLICY} It is {time.ctime()}."  # <- error volatile-prefix
                self.messages.append({"role": "user", "content": q})
                return litellm.completion(model="gpt-4.1", messages=self.messages)
    """,
    "context inserted ahead of history": """
        def ask(index, history, q):
            messages = [{"role": "system", "content": POLICY}, *history, {"role": "user", "content": q}]
            found = index.similarity_search(q)
            messages.insert(1, {"role": "user", "content": f"Notes: {found}"})  # <- error volatile-prefix
            return litellm.completion(model="gpt-4.1", messages=messages)
    """,
    "context inserted before the question": """
        def ask(index, history, q):
            messages = [{"role": "system", "content": POLICY}, *history, {"role": "user", "content": q}]
            messages.insert(-1, {"role": "user", "content": f"Notes: {index.similarity_search(q)}"})
            return litellm.completion(model="gpt-4.1", messages=messages)
    """,
    "a marker that moves with the history": f"""
        import copy
        def ask(history, q):
            history.append({{"role": "user", "content": [{{"type": "text", "text": q}}]}})
            messages = copy.deepcopy(history)
            messages[-1]["content"][-1].update({{{MARK}}})
            return {CLAUDE}, system=POLICY, messages=messages)
    """,
    "a marker on every block": f"""
        def ask(q):
            system = [{{"type": "text", "text": POLICY + name, {MARK}}} for name in "abcde"]
            return {CLAUDE}, system=system, messages=[])  # <- error invalid-breakpoint
    """,
    "a document that the caller keeps": f"""
        def ask(document, q):
            content = [{{"type": "text", "text": f"<doc>{{document}}</doc>", {MARK}}}, {{"type": "text", "text": q}}]
            return {CLAUDE}, system=POLICY, messages=[{{"role": "user", "content": content}}])
    """,
    "a cache key for each user": """
        def ask(user, q):
            return client.responses.create(model="gpt-5", instructions=POLICY, input=q, prompt_cache_key=user.id)
    """,
    "a cache key from the question": """
        def ask(q):
            key = f"faq-{hash(q)}"  # <- warning changing-setting
            return client.responses.create(model="gpt-5", instructions=POLICY, input=q, prompt_cache_key=key)
    """,
    "an effort for each stage": """
        def run(items):
            for text, effort in [("List.", "low"), ("Judge.", "high")]:
                items.append({"role": "user", "content": text})
                client.responses.create(  # <- warning changing-setting
                    model="gpt-5", instructions=POLICY, input=items, reasoning={"effort": effort}
                )
    """,
    "a model for each question": """
        def ask(q):
            return client.responses.create(model="gpt-5" if len(q) > 99 else "gpt-5-mini", instructions=POLICY, input=q)
    """,
    "a clock in a tool": """
        def tools():
            about = f"Books a slot. It is {datetime.now()}."  # <- error volatile-prefix
            return [{"type": "function", "name": "book", "description": about, "parameters": {}}]
        def ask(q):
            return client.responses.create(model="gpt-5", instructions=POLICY, tools=tools(), input=q)
    """,
    "a registry of tools": """
        REGISTRY = {}
        def tool(function):
            REGISTRY[function.__name__] = {"type": "function", "name": function.__name__}
            return function
        def ask(q):
            return client.responses.create(model="gpt-5", instructions=POLICY, tools=list(REGISTRY.values()), input=q)
    """,
    "tools found for each question": """
        def ask(index, q):
            tools = [hit.metadata["schema"] for hit in index.similarity_search(q)]
            return client.responses.create(  # <- warning changing-tools
                model="gpt-5", instructions=POLICY, tools=tools, input=q
            )
    """,
    "a memoised prompt": """
        from functools import lru_cache
        @lru_cache
        def system():
            return f"Started {datetime.now():%H:%M}. {POLICY}"  # <- warning volatile-prefix
        def ask(q):
            return send(system(), q)
    """,
    "a context variable": """
        from contextvars import ContextVar
        REQUEST_ID = ContextVar("request_id")
        def middleware():
            REQUEST_ID.set(uuid.uuid4().hex)
        def ask(q):
            return send(f"Request {REQUEST_ID.get()}. {POLICY}", q)  # <- error volatile-prefix
    """,
    "a header in a context variable": """
        from contextvars import ContextVar
        TRACE = ContextVar("trace")
        def middleware(request):
            TRACE.set(request.headers["x-request-id"])
        def ask(q):
            return send(f"Request {TRACE.get()}. {POLICY}", q)  # <- warning volatile-prefix
    """,
    "a context variable that holds a service": """
        from contextvars import ContextVar
        SHOP = ContextVar("shop")
        def start(shop):
            SHOP.set(shop)
        def ask(q):
            return send(f"You work for {SHOP.get().name}. {POLICY}", q)
    """,
    "an id for a message that lacks one": """
        def ask(turns):
            items = [{"type": "function_call", "call_id": str(turn.get("id") or uuid.uuid4())} for turn in turns]
            return client.responses.create(model="gpt-5", instructions=POLICY, input=items)
    """,
    "an injected clock": """
        class Desk:
            def __init__(self, clock=datetime.now):
                self.clock = clock
            def ask(self, q):
                return send(f"It is {self.clock()}. {POLICY}", q)  # <- error volatile-prefix
    """,
    "a time that may be given": """
        def ask(q, now=None):
            now = now or datetime.now()
            return send(f"It is {now:%H:%M}. {POLICY}", q)  # <- error volatile-prefix
    """,
    "a decorator that adds a heading": """
        def stamped(function):
            def wrapper(*args):
                return f"{time.time()} {function(*args)}"  # <- error volatile-prefix
            return wrapper
        @stamped
        def system():
            return POLICY
        def ask(q):
            return send(system(), q)
    """,
    "the call under another name": """
        from functools import partial
        respond = partial(client.responses.create, model="gpt-5")
        def ask(q):
            return respond(instructions=time.ctime() + POLICY, input=q)  # <- error volatile-prefix
    """,
    "a file for each turn of a loop": """
        def grade(folder):
            for path in sorted(folder.glob("*.txt")):
                send(f"{path.read_text()} {POLICY}")  # <- warning volatile-prefix
    """,
    "stored objects that render themselves": """
        class Said:
            def __init__(self, text):
                self.text = text
            def wire(self):
                return {"role": "user", "content": f"{time.time()} {self.text}"}  # <- warning edited-history
        def ask(turns: list[Said]):
            return client.responses.create(model="gpt-5", instructions=POLICY, input=[turn.wire() for turn in turns])
    """,
    "tools by a flag": """
        def ask(q, live: bool = False):
            tools = [{"type": "web_search"}] if live else []  # <- warning changing-tools
            return client.responses.create(model="gpt-5", instructions=POLICY, tools=tools, input=q)
    """,
    "keys minus keys": """
        def ask(q):
            return send(", ".join({"a": 1, "b": 2, "c": 3}.keys() - ["a"]) + POLICY, q)  # <- warning unstable-order
    """,
    "tools loaded in mid-run": """
        def run(messages):
            tools = [{"type": "function", "name": "load"}]
            while True:
                reply = client.responses.create(  # <- warning changing-tools
                    model="gpt-5", instructions=POLICY, input=messages, tools=tools
                )
                if reply.output[0].name == "load":
                    tools.append({"type": "function", "name": "dns"})
    """,
    "sections as objects": """
        class Clock:
            def render(self):
                return time.ctime()
        class Rules:
            def render(self):
                return POLICY
        SECTIONS = [Clock(), Rules()]
        def ask(q):
            return send("\\n".join(section.render() for section in SECTIONS), q)  # <- error volatile-prefix
    """,
    "a buffer": """
        import io
        def ask(q):
            buffer = io.StringIO()
            buffer.write(time.ctime())
            buffer.write(POLICY)  # <- error volatile-prefix
            return send(buffer.getvalue(), q)
    """,
    "locals": """
        def ask(q):
            now, rules = datetime.now(), POLICY
            return send("It is {now}. {rules}".format(**locals()), q)  # <- error volatile-prefix
    """,
    "a model's fields": """
        from pydantic import BaseModel, Field
        class Context(BaseModel):
            shop: str = "Acme"
            at: datetime = Field(default_factory=datetime.now)
        def ask(q):
            return send(Context().model_dump_json() + POLICY, q)  # <- error volatile-prefix
    """,
    "a transcript in one string": """
        def ask(turns, q):
            return client.responses.create(model="gpt-5", input=POLICY + "\\n".join(turns) + f"{time.time()} {q}")
    """,
    "a pool of workers": """
        from concurrent.futures import ThreadPoolExecutor
        def grade(essay):
            return send(f"Essay {essay.id}. {POLICY}", essay.text)  # <- warning volatile-prefix
        def main(essays):
            with ThreadPoolExecutor() as pool:
                return list(pool.map(grade, essays))
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert_findings(linted, PROGRAMS[name])
