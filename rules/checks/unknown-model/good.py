from openai import OpenAI

client = OpenAI()
POLICY = "Answer questions about orders."


def answer(question: str) -> str | None:
    response = client.chat.completions.create(
        model="support-prod",
        messages=[
            {"role": "system", "content": POLICY},
            {"role": "user", "content": question},
        ],
    )
    return response.choices[0].message.content
