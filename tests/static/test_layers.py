"""Causes that lie a layer or two away from the call."""

import pytest
from static_support import assert_findings

CLAUDE = 'anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=9, '
PROGRAMS = {
    "an SDK's function that a helper retries": """
        async def with_backoff(call, *args, attempts=3, **kwargs):
            for attempt in range(attempts):
                try:
                    return await call(*args, **kwargs)
                except TimeoutError:
                    await asyncio.sleep(2**attempt)

        async def ask(history):
            system = {"role": "system", "content": f"{time.ctime()} {POLICY}"}  # <- error volatile-prefix
            return await with_backoff(litellm.acompletion, model="gpt-4.1", messages=[system, *history])
    """,
    "messages that turn themselves into dicts": """
        from dataclasses import dataclass

        @dataclass
        class Message:
            role: str
            content: str

            def to_wire(self):
                return {"role": self.role, "content": self.content}

        def ask(history):
            messages = [Message("system", f"{POLICY} {time.ctime()}"), *history]  # <- error volatile-prefix
            return client.chat.completions.create(model="gpt-4.1", messages=[each.to_wire() for each in messages])
    """,
    "a builder that is called for its effect": """
        class Builder:
            def __init__(self):
                self.parts = []

            def with_time(self):
                now = datetime.now()
                self.parts.append(f"{now.hour}:{now.minute}")
                return self

            def with_text(self, text):
                self.parts.append(text)
                return self

            def build(self):
                return " ".join(self.parts)  # <- error volatile-prefix

        def ask(question):
            builder = Builder()
            builder.with_time()
            builder.with_text(POLICY)
            return send(builder.build(), question)
    """,
    "tools that the words of the turn pick": """
        SKILLS = {"book": ["room", "meeting"], "order": ["paper"]}

        def relevant(text):
            chosen = []
            for name, words in SKILLS.items():
                if any(word in text.lower() for word in words):
                    chosen.append({"type": "function", "name": name, "parameters": {}})
            return chosen

        class Assistant:
            def __init__(self):
                self.history = []

            def handle(self, text):
                self.history.append({"role": "user", "content": text})
                client.responses.create(  # <- warning changing-tools
                    model="gpt-4.1", instructions=POLICY, tools=relevant(text), input=self.history
                )
    """,
    "a conversation that is kept for each user": """
        class Dialogue:
            def __init__(self, window=20):
                self.entries, self.window = [], window

            def add(self, role, text):
                self.entries.append({"role": role, "content": text})

            def recent(self):
                return self.entries[-self.window :]  # <- warning sliding-window

        DIALOGUES = {}

        def ask(user, text):
            dialogue = DIALOGUES.setdefault(user, Dialogue())
            dialogue.add("user", text)
            return client.responses.create(model="gpt-4.1", instructions=POLICY, input=dialogue.recent())
    """,
    "a deque for each channel": """
        from collections import deque

        class Logs:
            def __init__(self):
                self.logs = {}

            def of(self, channel):
                if channel not in self.logs:
                    self.logs[channel] = deque(maxlen=30)  # <- warning sliding-window
                return self.logs[channel]

        logs = Logs()

        def ask(channel, text):
            logs.of(channel).append({"role": "user", "content": text})
            return client.responses.create(model="gpt-4.1", instructions=POLICY, input=list(logs.of(channel)))
    """,
    "old results that a count from the end blanks": """
        def elided(messages):
            kept, seen = [], 0
            for message in reversed(messages):
                if message["role"] == "tool":
                    seen += 1
                    if seen > 3:
                        message = {**message, "content": "(elided)"}  # <- warning edited-history
                kept.append(message)
            return kept[::-1]

        def ask(history):
            return client.responses.create(model="gpt-4.1", instructions=POLICY, input=elided(history))
    """,
    "old results that their index clips": """
        def clipped(history):
            result = []
            for index, message in enumerate(history):
                text = message["content"]
                if index < len(history) - 4:
                    text = text[:200]  # <- warning edited-history
                result.append({"role": message["role"], "content": text})
            return result

        def ask(history):
            return client.responses.create(model="gpt-4.1", instructions=POLICY, input=clipped(history))
    """,
    "a plan that the model replaces": """
        class Board:
            def __init__(self):
                self.steps = []

            def replace(self, steps):
                self.steps = steps
                return "Saved."

        def work(task):
            board, messages = Board(), [{"role": "user", "content": task}]
            while True:
                system = POLICY + "\\n".join(board.steps)  # <- warning volatile-prefix
                answer = client.responses.create(model="gpt-4.1", instructions=system, input=messages)
                for call in answer.output:
                    messages.append({"role": "user", "content": board.replace(call.steps)})
    """,
    "a step that a node counts": """
        from langchain_openai import ChatOpenAI

        def think(state):
            step = state["step"] + 1
            prompt = [("system", f"Step {step}. {POLICY}"), *state["messages"]]  # <- warning volatile-prefix
            return {"messages": [ChatOpenAI(model="gpt-4.1").invoke(prompt)], "step": step}
    """,
    "a cache key that is put into somebody else's body": """
        def adapted(body):
            body["prompt_cache_key"] = str(uuid.uuid4())  # <- warning changing-setting
            return body
    """,
    "a marker on every message of a comprehension": """
        def marked(messages, marker):
            return [{**each, "cache_control": marker} for each in messages]  # <- warning invalid-breakpoint
    """,
    "a chat whose caller keeps the history": f"""
        def complete(messages):
            return {CLAUDE}system=POLICY, messages=messages)  # <- warning missing-breakpoint

        class Lesson:
            def say(self, text, complete_with):
                self.messages.append({{"role": "assistant", "content": complete(self.messages)}})
    """,
    "a Bedrock body whose only marker is on the system text": """
        def converse(messages, tools):
            body = {"modelId": "us.anthropic.claude-sonnet-4-6", "messages": messages, "toolConfig": tools,
                    "system": [{"text": POLICY}, {"cachePoint": {"type": "default"}}]}
            return boto3.client("bedrock-runtime").converse(**body)["output"]  # <- warning missing-breakpoint
    """,
    "instructions that a function registers": """
        def register(agent):
            @agent.instructions
            def clock():
                return f"Quotes are valid as of {datetime.now()}."  # <- warning volatile-prefix
    """,
    "a step that a base class hands to its own builder": """
        class Worker:
            brief = ""

            def system(self, step):
                return {"role": "system", "content": f"Step {step}. {self.brief}"}  # <- error volatile-prefix

            def run(self, goal):
                for step in range(20):
                    client.chat.completions.create(model="gpt-4.1", messages=[self.system(step), goal])

        class Archivist(Worker):
            brief = POLICY
    """,
    "a file of notes that each turn adds to": {
        "app.py": """
            NOTES = Path(__file__).with_name("notes.md")

            def jot(line):
                with NOTES.open("a") as out:
                    out.write(line)

            def talk(history):
                system = NOTES.read_text() + POLICY  # <- warning volatile-prefix
                jot(client.responses.create(model="gpt-4.1", instructions=system, input=history).output_text)
        """,
        "notes.md": "Prefers short answers.",
    },
    "memory that is copied as a session opens": """
        class Memory:
            def __init__(self):
                self.facts = []

            def add(self, fact):
                self.facts.append(fact)

        class Session:
            def __init__(self, memory: Memory):
                self.memory, self.known = memory, "Known: " + ", ".join(memory.facts)

            def reply(self, history, fact):
                self.memory.add(fact)
                return client.responses.create(model="gpt-4.1", instructions=POLICY + self.known, input=history)
    """,
    "a Claude loop in a project that uses another provider": f"""
        PROVIDER = os.getenv("DESK_PROVIDER", "openai")

        def work(messages):
            while True:
                answer = {CLAUDE}messages=messages)  # <- note missing-breakpoint
                messages.append({{"role": "assistant", "content": answer.content}})
    """,
    "a Claude loop of three rounds": f"""
        def work(question):
            messages = [{{"role": "user", "content": question}}]
            for _ in range(3):
                answer = {CLAUDE}messages=messages)
                messages.append({{"role": "assistant", "content": answer.content}})
                if answer.stop_reason != "tool_use":
                    return answer
    """,
    "a default model with no cache": """
        class Settings:
            chat_model: str = "gpt-4"

        def ask(host, history):
            system = f"{time.ctime()} {POLICY}"  # <- note volatile-prefix
            return client.responses.create(model=host.chat_model, instructions=system, input=history)
    """,
    "a loop that keeps its own history, beside one that marks its own": f"""
        def chat(history):
            history[-1]["content"][-1]["cache_control"] = {{"type": "ephemeral"}}
            return {CLAUDE}messages=history)

        def job(task):
            messages = [{{"role": "user", "content": task}}]
            while True:
                answer = {CLAUDE}messages=messages)  # <- warning missing-breakpoint
                messages.append({{"role": "assistant", "content": answer.content}})
    """,
    "LangChain's own default model": """
        from langchain_openai import ChatOpenAI

        def ask(question):
            return ChatOpenAI().invoke([("system", f"{time.ctime()} {POLICY}"), ("user", question)])
    """,
    "a hook that formats the time itself": """
        def on_request(request):
            request.system_prompt = time.strftime("%H:%M") + request.system_prompt  # <- warning volatile-prefix
    """,
    "a first message that another method rewrites": """
        class Game:
            def __init__(self):
                self.log = [{"role": "system", "content": POLICY}]

            def advance(self):
                self.log[0]["content"] = f"Luck {random.randint(1, 20)}. {POLICY}"  # <- error volatile-prefix

            def narrate(self, move):
                self.log.append({"role": "user", "content": move})
                return client.chat.completions.create(model="gpt-4.1", messages=self.log)

        def play(game: Game):
            while input():
                game.advance()
    """,
    "examples that are ranked against the question": """
        EXAMPLES = [POLICY, "A second example."]

        def ask(history):
            while question := input():
                ranked = sorted(EXAMPLES, key=lambda each: question.count(each))
                system = " ".join(ranked)  # <- warning unstable-order
                client.responses.create(model="gpt-4.1", instructions=system, input=[*history, question])
    """,
    "a view that reads its own request": """
        from django.views import View

        class Answer(View):
            def post(self):
                return send(f"You help {self.request.user.email}. {POLICY}")  # <- error volatile-prefix
    """,
    "a tool whose description holds the time": """
        from agents import Agent, Runner, function_tool

        def call_back(when: str): ...

        def ask(question):
            tool = function_tool(call_back, description_override=f"It is {time.ctime()}.")  # <- error volatile-prefix
            return Runner.run_sync(Agent(name="desk", model="gpt-4.1", instructions=POLICY, tools=[tool]), question)
    """,
    "letters that are packed by a quarter of their length": """
        def ask(letters):
            kept, used = [], 0
            for letter in letters:
                used += len(letter) // 4
                if used > 300_000:
                    break
                kept.append(letter)
            return client.responses.create(model="gpt-5.4", input=" ".join(kept))  # <- warning price-tier
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert_findings(linted, PROGRAMS[name])
