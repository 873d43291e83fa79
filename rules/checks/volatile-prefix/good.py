from datetime import datetime

from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    return client.chat.completions.create(
        model="gpt-4.1",
        messages=[
            {"role": "system", "content": POLICY},
            {"role": "user", "content": f"{question}\n\nIt is {datetime.now()}."},
        ],
    )
