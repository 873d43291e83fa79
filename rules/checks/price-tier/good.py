from openai import OpenAI

client = OpenAI()
CONTRACTS = "The supplier delivers within thirty days. " * 20_000  # only those in force


def answer(question: str) -> str | None:
    response = client.chat.completions.create(
        model="gpt-5.4",
        messages=[
            {"role": "system", "content": CONTRACTS},
            {"role": "user", "content": question},
        ],
    )
    return response.choices[0].message.content
