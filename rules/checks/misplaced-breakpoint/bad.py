from anthropic import Anthropic

POLICY = "A sentence of policy. " * 400
client = Anthropic()


def classify(description):
    content = [
        {"type": "text", "text": POLICY},
        {"type": "text", "text": description, "cache_control": {"type": "ephemeral"}},
    ]
    return client.messages.create(
        model="claude-sonnet-4-6",
        max_tokens=4000,
        messages=[{"role": "user", "content": content}],
    )
