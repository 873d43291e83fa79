from datetime import datetime

from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    return client.responses.create(
        model="gpt-6.2-sol",
        input=[{"role": "developer", "content": POLICY}, {"role": "user", "content": question}],
        instructions=f"It is now {datetime.now()}.",
    )
