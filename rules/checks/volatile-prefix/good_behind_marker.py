from datetime import datetime

from anthropic import Anthropic

POLICY = "A sentence of policy. " * 400
client = Anthropic()


def answer(question):
    return client.messages.create(
        model="claude-sonnet-4-6",
        max_tokens=4000,
        system=[
            {"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}},
            {"type": "text", "text": f"It is {datetime.now()}. Mind the opening hours."},
        ],
        messages=[{"role": "user", "content": question}],
    )
