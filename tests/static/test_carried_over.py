"""What one turn leaves for the next: state that tools write, answers that a loop keeps, and markers that run out."""

import pytest
from static_support import assert_findings

CLAUDE = 'anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=9, '
PROGRAMS = {
    "a field that a tool writes": """
        from dataclasses import dataclass, field
        from pydantic_ai import Agent, RunContext
        @dataclass
        class Visit:
            basket: list = field(default_factory=list)
        agent = Agent("openai:gpt-4.1", deps_type=Visit)
        @agent.instructions
        def instructions(ctx: RunContext[Visit]):
            return f"In the basket: {ctx.deps.basket}\\n{POLICY}"  # <- warning volatile-prefix
        @agent.tool
        def add(ctx: RunContext[Visit], item: str):
            ctx.deps.basket.append(item)
        def chat(question, visit: Visit, history):
            return agent.run_sync(question, deps=visit, message_history=history)
    """,
    "a send inside print": """
        def chat(question):
            system = {"role": "system", "content": f"{time.time()} {POLICY}"}  # <- error volatile-prefix
            print(client.chat.completions.create(model="gpt-4.1", messages=[system, question]))
    """,
    "a stage that the loop moves on": """
        def interview():
            stage, turns = "opening", []
            while True:
                turns.append({"role": "user", "content": input()})
                system = {"role": "system", "content": f"Stage: {stage}. {POLICY}"}
                create = client.chat.completions.create
                reply = create(model="gpt-4.1", messages=[system, *turns])  # <- warning volatile-prefix
                turns.append({"role": "assistant", "content": reply.text})
                if "DONE" in reply.text:
                    stage = "closing"
                elif "MORE" in reply.text:
                    stage = "probing"
    """,
    "an answer that the loop keeps": """
        def interview():
            mood, turns = "calm", []
            while True:
                turns.append({"role": "user", "content": input()})
                system = {"role": "system", "content": f"Mood: {mood}. {POLICY}"}  # <- warning volatile-prefix
                reply = client.chat.completions.create(model="gpt-4.1", messages=[system, *turns])
                turns.append({"role": "assistant", "content": reply.text})
                mood = json.loads(reply.text)["mood"]
    """,
    "a key from a digest that is fed turn by turn": """
        import hashlib
        def chat(history):
            digest = hashlib.sha256()
            for message in history:
                digest.update(message["content"].encode())
            messages = [{"role": "system", "content": POLICY}, *history]
            request = dict(model="gpt-4.1", messages=messages, prompt_cache_key=digest.hexdigest())
            client.chat.completions.create(**request)  # <- warning changing-setting
    """,
    "injection points that the oldest turns use up": """
        def chat(history, question, tools):
            history.append({"role": "user", "content": question})
            points = [{"location": "message", "role": "system"}, {"location": "message", "role": "user"}]
            messages = [{"role": "system", "content": POLICY}, *history]
            request = dict(messages=messages, cache_control_injection_points=points, tools=tools)
            reply = litellm.completion(model="claude-sonnet-4-6", **request)  # <- warning missing-breakpoint
            history.append({"role": "assistant", "content": reply.text})
    """,
    "a marked transcript in one string": f"""
        def play():
            transcript = ""
            while True:
                transcript += f"Player: {{input()}}\\n"  # <- warning misplaced-breakpoint
                block = {{"type": "text", "text": transcript, "cache_control": {{"type": "ephemeral"}}}}
                reply = {CLAUDE}system=POLICY, messages=[{{"role": "user", "content": [block]}}])
                transcript += f"Master: {{reply.content}}\\n"
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts
