"""A changing value is followed through each way of building a prompt."""

import pytest
from static_support import assert_findings

BUGS = {
    "percent": """
        def ask(q):
            return send("It is %s.\\n%s" % (datetime.now(), POLICY), q)  # <- error volatile-prefix
    """,
    "percent by name": """
        def ask(q):
            return send("Id %(id)s.\\n%(rules)s" % {"id": uuid.uuid4(), "rules": POLICY}, q)  # <- error volatile-prefix
    """,
    "augmented": """
        def ask(q):
            text = "Now: "
            text += time.ctime()  # <- error volatile-prefix
            text += POLICY
            return send(text, q)
    """,
    "dedent and strip": """
        import textwrap
        def ask(q):
            text = textwrap.dedent(f'''
                You help.
                It is {datetime.now():%H:%M}.  # <- error volatile-prefix
                {POLICY}
            ''').strip()
            return send(text, q)
    """,
    "insert": """
        def ask(q):
            parts = [POLICY]
            parts.insert(0, str(uuid.uuid4()))
            return send("\\n".join(parts), q)  # <- error volatile-prefix
    """,
    "one branch": """
        def ask(q):
            parts = []
            if os.environ.get("DEBUG"):
                parts.append(f"Trace {uuid.uuid4()}")
            parts.extend([POLICY])
            return send("\\n".join(parts), q)  # <- error volatile-prefix
    """,
    "early return": """
        def heading():
            if os.environ.get("QUIET"):
                return "Hello."
            return f"It is {time.time()}."
        def ask(q):
            return send(heading() + POLICY, q)  # <- error volatile-prefix
    """,
    "loop of replacements": {
        "app.py": """
            def ask(q):
                text = Path(__file__).with_name("slots.md").read_text() + POLICY
                for key, value in {"shop": "Acme", "now": datetime.now().isoformat()}.items():
                    text = text.replace("{{" + key + "}}", value)
                return send(text, q)
        """,
        "slots.md": "You work for {{shop}}.\n\nIt is {{now}}.  # <- error volatile-prefix\n",
    },
    "string.Template": """
        from string import Template
        TEXT = Template("Ticket $ticket.\\n" + POLICY)  # <- error volatile-prefix
        def ask(q):
            return send(TEXT.substitute(ticket=uuid.uuid4().hex[:8]), q)
    """,
    "generator": """
        def sections():
            yield f"Time: {datetime.now()}"
            yield POLICY
        def ask(q):
            return send("\\n".join(sections()), q)  # <- error volatile-prefix
    """,
    "builder": """
        class Builder:
            def __init__(self):
                self.parts = []
            def add(self, text):
                self.parts.append(text)
                return self
            def build(self):
                return "\\n".join(self.parts)  # <- error volatile-prefix
        def ask(q):
            builder = Builder().add("You help.")
            builder.add(time.strftime("%X"))
            builder.add(POLICY)
            return send(builder.build(), q)
    """,
    "dataclass": """
        from dataclasses import dataclass, field
        @dataclass
        class Context:
            shop: str
            trace: str = field(default_factory=lambda: uuid.uuid4().hex)
            @property
            def heading(self):
                return f"{self.shop} {self.trace}\\n{POLICY}"  # <- error volatile-prefix
        def ask(q):
            return send(Context("Acme").heading, q)
    """,
    "set by another method": """
        class Bot:
            def refresh(self):
                self.system = f"It is {datetime.now()}.\\n{POLICY}"  # <- error volatile-prefix
            def ask(self, q):
                self.refresh()
                return client.responses.create(model="gpt-5", instructions=self.system, input=q)
    """,
    "set up once": """
        class Bot:
            def __init__(self):
                self.system = None
            def start(self):
                self.system = f"It is {datetime.now()}.\\n{POLICY}"  # <- warning volatile-prefix
            def ask(self, q):
                return client.responses.create(model="gpt-5", instructions=self.system, input=q)
    """,
    "subclass": {
        "app.py": """
            class Base:
                def rules(self):
                    raise NotImplementedError
                def ask(self, q):
                    return client.responses.create(model="gpt-5", instructions=self.rules(), input=q)
        """,
        "shop/refunds.py": """
            import time
            from app import Base
            from texts import POLICY
            class Refunds(Base):
                def rules(self):
                    return f"{time.time()} {POLICY}"  # <- error volatile-prefix
        """,
    },
    "given to a constructor": {
        "app.py": """
            class Bot:
                def __init__(self, system):
                    self.system = system
                def ask(self, q):
                    return client.responses.create(model="gpt-5", instructions=self.system, input=q)
        """,
        "main.py": """
            import datetime as dt
            import app, texts
            bot = app.Bot(f"Started {dt.datetime.now()}. {texts.POLICY}")  # <- warning volatile-prefix
        """,
    },
    "re-exported from a package in src": {
        "app.py": """
            from shop import heading
            def ask(q):
                return send(heading() + POLICY, q)  # <- error volatile-prefix
        """,
        "src/shop/__init__.py": "from .text import *",
        "src/shop/text.py": "from . import clock\ndef heading():\n    return clock.now()",
        "src/shop/clock.py": "from time import time\ndef now():\n    return str(time())",
    },
    "closure": """
        def make(shop):
            def ask(q):
                system = f"{shop} {uuid.uuid4()} {POLICY}"  # <- error volatile-prefix
                return client.responses.create(model="gpt-5", instructions=system, input=q)
            return ask
    """,
    "script": """
        while True:
            question = input()
            system = f"It is {datetime.now()}. {POLICY}"  # <- error volatile-prefix
            client.responses.create(model="gpt-5", instructions=system, input=question)
    """,
    "at import": """
        SYSTEM = f"It is {datetime.now()}. {POLICY}"  # <- warning volatile-prefix
        def ask(q):
            return send(SYSTEM, q)
    """,
    "hourly": """
        def ask(q):
            return send(f"It is {datetime.now():%d %b, %H} o'clock. {POLICY}", q)  # <- warning volatile-prefix
    """,
    "daily": """
        def ask(q):
            return send(f"Today is {date.today()}. {POLICY}", q)  # <- note volatile-prefix
    """,
    "json": """
        def ask(q):
            return send(json.dumps({"at": time.time(), "rules": POLICY}), q)  # <- error volatile-prefix
    """,
    "shuffled": """
        def ask(q):
            examples = ["one", "two", "three"]
            random.shuffle(examples)
            return send(", ".join(examples) + POLICY, q)  # <- error volatile-prefix
    """,
    "web handler": """
        from fastapi import FastAPI
        api = FastAPI()
        @api.post("/ask")
        async def ask(body: dict):
            return send(f"You help {body['name']}. {POLICY}", body["question"])  # <- error volatile-prefix
    """,
    "flask": """
        from flask import request
        def ask():
            return send(f"You help {request.json['name']}. {POLICY}", request.json["q"])  # <- error volatile-prefix
    """,
    "the user's row": """
        def ask(db, user_id, q):
            user = db.users.find_one({"id": user_id})
            return send(f"You help {user['name']}. {POLICY}", q)  # <- warning volatile-prefix
    """,
    "loop around the call": """
        def translate(text):
            for language in ["French", "German", "Irish"]:
                send(f"Translate into {language}. {POLICY}", text)  # <- warning volatile-prefix
    """,
    "comprehension around the call": """
        def grade(rows):
            return [send(f"Grade {row.id}. {POLICY}") for row in rows()]  # <- warning volatile-prefix
    """,
    "turn count": """
        def ask(history, q):
            history.append({"role": "user", "content": q})
            system = {"role": "system", "content": f"{POLICY} Turn {len(history)}."}  # <- error volatile-prefix
            return client.chat.completions.create(model="gpt-4.1", messages=[system, *history])
    """,
    "yaml": {
        "app.py": """
            import yaml
            with open("prompts.yaml") as file:
                PROMPTS = yaml.safe_load(file)
            def ask(q):
                return send(PROMPTS["second"].format(now=datetime.now()) + POLICY, q)
        """,
        "prompts.yaml": "first: |\n  Hello {now}\nsecond: |\n  Welcome.\n  It is {now}.  # <- error volatile-prefix\n",
    },
    "package data": {
        "app.py": """
            from importlib.resources import files
            def ask(q):
                return send(files("shop").joinpath("top.txt").read_text().format(uuid.uuid4()) + POLICY, q)
        """,
        "shop/__init__.py": "",
        "shop/top.txt": "Hello.\nCase {}  # <- error volatile-prefix\n",
    },
    "os.path": """
        def ask(q):
            with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), "policy.md")) as file:
                return send(f"{time.time()} {file.read()}", q)  # <- error volatile-prefix
    """,
}

CLEAN = {
    "last": 'def ask(q):\n    return send(f"{POLICY}\\nIt is {datetime.now()}.", q)',
    "in the turn": 'def ask(q):\n    return send(POLICY, f"[{datetime.now()}] {q}")',
    "cut to the date": 'def ask(q):\n    return send(f"{datetime.now().isoformat()[:10]} {POLICY}", q)',
    "split at the time": "def ask(q):\n    return send(str(datetime.now()).split()[0] + POLICY, q)",
    "date()": 'def ask(q):\n    return send(f"{datetime.now().date().isoformat()} {POLICY}", q)',
    "year": 'def ask(q):\n    return send(f"(c) {datetime.now().year} {POLICY}", q)',
    "zone": "def ask(q):\n    return send(datetime.now().tzname() + time.strftime('%Z') + POLICY, q)",
    "midnight": """
        def ask(q):
            day = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
            return send(f"{day} {POLICY}", q)
    """,
    "fixed time": "def ask(q):\n    return send(f\"{time.strftime('%X', time.gmtime(0))} {POLICY}\", q)",
    "seeded": """
        def ask(q):
            random.seed(7)
            return send(f"{random.choice('abc')} {POLICY}", q)
    """,
    "overwritten": """
        def ask(q):
            heading = str(datetime.now())
            heading = "Hello."
            return send(heading + POLICY, q)
    """,
    "dead branch": """
        def build(stamp=False):
            return (f"{datetime.now()} " if stamp else "") + POLICY
        def ask(q):
            return send(build(), q)
    """,
    "branches that exclude each other": """
        def ask(q):
            return send(f"Say the time: {datetime.now()}" if os.environ.get("CLOCK") else POLICY, q)
    """,
    "slot that is not there": "def ask(q):\n    return send(POLICY.format(now=datetime.now()), q)",
    "one of a few": """
        TONES = {"kind": "Be kind.", "brief": "Be brief."}
        def ask(kind, q):
            return send(TONES[kind] + POLICY, q)
    """,
    "a setting": 'def ask(config, q):\n    return send(f"You work for {config.shop}. {POLICY}", q)',
    "a constant from the only caller": """
        def ask(shop, q):
            return send(f"You work for {shop}. {POLICY}", q)
        def main(q):
            return ask("Acme", q)
    """,
    "a constructor's parameter": """
        class Bot:
            def __init__(self, shop):
                self.system = f"You work for {shop}. {POLICY}"
            def ask(self, q):
                return send(self.system, q)
    """,
    "fixed for a conversation": """
        def chat():
            messages = [{"role": "system", "content": f"{POLICY} The chat began at {datetime.now()}."}]
            while True:
                messages.append({"role": "user", "content": f"{time.ctime()}: {input()}"})
                reply = client.chat.completions.create(model="gpt-4.1", messages=messages)
                messages.append(reply.choices[0].message)
    """,
    "a late system message": """
        def note():
            return {"role": "system", "content": f"It is {datetime.now()}. Use this time. Do not repeat it."}
        def ask(history):
            messages = [{"role": "system", "content": POLICY}, *history, note()]
            return client.chat.completions.create(model="gpt-4.1", messages=messages)
    """,
    "a search with a fixed query": "def ask(q):\n    return send(f\"{index.similarity_search('faq')} {POLICY}\", q)",
}


@pytest.mark.parametrize("name", BUGS)
def test_finds(linted, name):
    assert_findings(linted, BUGS[name])


@pytest.mark.parametrize("name", CLEAN)
def test_passes(linted, name):
    assert_findings(linted, CLEAN[name])
