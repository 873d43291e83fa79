"""What code does to history, tools and settings between two calls."""

import pytest
from static_support import assert_findings

CHAT = """
class Chat:
    def __init__(self, limit=20):
        self.limit = limit
        self.turns = []
    def ask(self, q):
        self.turns.append({{"role": "user", "content": q}})
        {before}
        messages = [{{"role": "system", "content": POLICY}}, *{sent}]
        reply = client.chat.completions.create(model="gpt-4.1", messages=messages)
        self.turns.append({{"role": "assistant", "content": reply.choices[0].message.content}})
        {after}
"""
SLIDES = "  # <- warning sliding-window"
EDITS = "  # <- warning edited-history"
NEXT = "\n        "


def chat(before="pass", sent="self.turns", after="pass"):
    return CHAT.format(before=before, sent=sent, after=after)


def tools(body, finding=""):
    return f"""
        A, B = ({{"type": "function", "name": name, "description": "Does it.", "parameters": {{}}}} for name in "ab")
        def ask(history, q):
            history.append({{"role": "user", "content": q}})
            options = {{"model": "gpt-5", "instructions": POLICY, "input": history, "tools": [A]}}
            {body}{f"  # <- warning {finding}" if finding.startswith("changing") else ""}
            return client.responses.create(**options){"  # <- warning unstable-order" * (finding == "unstable-order")}
    """


def stored(query):
    return f"""
        def ask(db):
            {query}
            turns = [{{"role": row["role"], "content": row["text"]}} for row in rows]
            return client.responses.create(model="gpt-5", instructions=POLICY, input=turns)
    """


def marked(after, finding=""):
    return f"""
        class Chat:
            def __init__(self):
                self.turns = []
            def ask(self, q):
                self.turns.append({{"role": "user", "content": [{{"type": "text", "text": q}}]}})
                self.turns[-1]["content"][0]["cache_control"] = {{"type": "ephemeral"}}
                anthropic.Anthropic().messages.create({finding}
                    model="claude-sonnet-4-6", max_tokens=9, system=POLICY, messages=self.turns
                )
                {after}
    """


PROGRAMS = {
    "append only": chat(),
    "window in the call": chat(before="recent = self.turns[-self.limit :]" + SLIDES, sent="recent"),
    "window stored after the call": chat(after="self.turns = self.turns[-12:]" + SLIDES),
    "window by length": chat(before="recent = self.turns[max(0, len(self.turns) - 12) :]" + SLIDES, sent="recent"),
    "window in steps": chat(before="recent = self.turns[len(self.turns) // 20 * 20 :]", sent="recent"),
    "window beyond a cursor": chat(before="recent = self.turns[self.store.summarised :][-50:]", sent="recent"),
    "window rounded to a step": chat(
        before=f"start = max(0, len(self.turns) - 30){NEXT}start -= start % 20", sent="self.turns[start:]"
    ),
    "sent messages are taken off a queue": chat(after="del self.turns[: len(reply.choices)]"),
    "tool results in the order in which they finish": """
        from concurrent.futures import as_completed
        def run(q, futures):
            messages = [{"role": "system", "content": POLICY}, {"role": "user", "content": f"{time.time()} {q}"}]
            for future in as_completed(futures):
                messages.append({"role": "tool", "tool_call_id": "1", "content": future.result()})
            return client.chat.completions.create(model="gpt-4.1", messages=messages)
    """,
    "cut once, as a session is loaded": chat().replace("self.turns = []", "self.turns = load()[-20:]"),
    "del": chat(after="del self.turns[: -self.limit]" + SLIDES),
    "pop at a limit": chat(after=f"while len(self.turns) > self.limit:{NEXT}    self.turns.pop(0){SLIDES}"),
    "pop with slack": chat(
        after=f"if len(self.turns) > 80:{NEXT}    while len(self.turns) > 30:{NEXT}        self.turns.pop(0)"
    ),
    "cut at its own limit": chat(after=f"if len(self.turns) > 20:{NEXT}    self.turns = self.turns[-20:]{SLIDES}"),
    "cut rarely": chat(after=f"if len(self.turns) > 80:{NEXT}    self.turns = self.turns[-20:]"),
    "cut by a method that others call": chat() + "    def trim(self):\n        del self.turns[:-10]" + SLIDES,
    "slice for display": chat(after="print(self.turns[-4:])"),
    "old turns blanked": chat(before=f"for turn in self.turns[:-4]:{NEXT}    turn['content'] = '...'{EDITS}"),
    "restamped": chat(
        before="shown = [{**turn, 'content': f\"{time.time()} {turn['content']}\"} for turn in self.turns]" + EDITS,
        sent="shown",
    ),
    "copied": chat(sent="[{'role': turn['role'], 'content': turn['content'][:2000]} for turn in self.turns]"),
    "window in a loop": """
        def main():
            messages = [{"role": "system", "content": POLICY}]
            while True:
                messages.append({"role": "user", "content": input()})
                reply = client.chat.completions.create(model="gpt-4.1", messages=messages)
                messages.append(reply.choices[0].message)
                messages = messages[:1] + messages[1:][-10:]  # <- warning sliding-window
    """,
    "a deque for each user": """
        from collections import defaultdict, deque
        CHATS = defaultdict(lambda: deque(maxlen=20))  # <- warning sliding-window
        def ask(user, q):
            CHATS[user].append({"role": "user", "content": q})
            return client.responses.create(model="gpt-5", instructions=POLICY, input=list(CHATS[user]))
    """,
    "the newest rows": stored(
        'rows = db.execute("SELECT * FROM turns ORDER BY id DESC LIMIT 20").fetchall()[::-1]' + SLIDES
    ),
    "a Redis list that is trimmed": stored(
        f'db.ltrim("turns", -20, -1){SLIDES}{NEXT}    rows = map(json.loads, db.lrange("turns", 0, -1))'
    ),
    "the newest that fit": chat(
        before=NEXT.join(
            [
                "kept, used = [], 0",
                "for turn in reversed(self.turns):",
                "    if (used := used + len(turn['content'])) > 9_000:",
                "        break" + SLIDES,
                "    kept.insert(0, turn)",
            ]
        ),
        sent="kept",
    ),
    "all rows": stored('rows = db.execute("SELECT * FROM turns ORDER BY id").fetchall()'),
    "the newest rows of an ORM": stored(
        "rows = reversed(db.query(Turn).order_by(Turn.id.desc()).limit(20).all())" + SLIDES
    ),
    "the newest rows of Django": stored('rows = reversed(Turn.objects.order_by("-id")[:20])' + SLIDES),
    "the end of a Redis list": stored('rows = map(json.loads, db.lrange("turns", -20, -1))' + SLIDES),
    "all of a Redis list": stored('rows = map(json.loads, db.lrange("turns", 0, -1))'),
    "markers that pile up": marked("pass", "  # <- error invalid-breakpoint"),
    "markers that are taken out": marked('self.turns[-1]["content"][0].pop("cache_control")'),
    "fixed tools": tools("options['tools'].append(B)"),
    "tools by a setting": tools("if os.environ.get('B'): options['tools'].append(B)"),
    "tools by the question": tools("if 'refund' in q: options['tools'].append(B)", "changing-tools"),
    "tools from a set": tools("options['tools'] = [{**A, 'name': name} for name in {'x', 'y'}]", "unstable-order"),
    "tools from a sorted set": tools("options['tools'] = [{**A, 'name': name} for name in sorted({'x', 'y'})]"),
    "effort by the question": tools(
        "options['reasoning'] = {'effort': 'high' if len(q) > 500 else 'low'}", "changing-setting"
    ),
    "output limit by the question": tools("options['max_output_tokens'] = 500 if len(q) > 500 else 100"),
    "a marker added by a helper": """
        def mark(blocks):
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
        def ask(q):
            system = [{"type": "text", "text": "Be brief."}]
            mark(system)
            return anthropic.Anthropic().messages.create(  # <- note below-cache-minimum
                model="claude-sonnet-4-6", max_tokens=9, system=system, messages=[{"role": "user", "content": q}]
            )
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert_findings(linted, PROGRAMS[name])
