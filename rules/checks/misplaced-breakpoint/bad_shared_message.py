from datetime import datetime

from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    return client.chat.completions.create(
        model="gpt-5.6-terra",
        messages=[
            {"role": "system", "content": f"{POLICY}\nIt is {datetime.now()}."},
            {"role": "user", "content": question},
        ],
    )
