from openai import OpenAI

client = OpenAI()
POLICY = "Refunds are paid within two weeks. " * 300


def answer(question: str) -> str | None:
    response = client.chat.completions.create(
        model="gpt-4.1",
        messages=[
            {"role": "system", "content": POLICY},
            {"role": "user", "content": question},
        ],
    )
    return response.choices[0].message.content
