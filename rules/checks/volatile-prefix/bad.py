from datetime import datetime

from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    return client.chat.completions.create(
        model="gpt-4.1",
        messages=[
            {"role": "system", "content": f"It is {datetime.now()}.\n\n{POLICY}"},
            {"role": "user", "content": question},
        ],
    )
