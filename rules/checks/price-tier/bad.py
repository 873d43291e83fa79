from openai import OpenAI

client = OpenAI()
CONTRACTS = "The supplier delivers within thirty days. " * 40_000  # every contract


def answer(question: str) -> str | None:
    response = client.chat.completions.create(
        model="gpt-5.4",
        messages=[
            {"role": "system", "content": CONTRACTS},
            {"role": "user", "content": question},
        ],
    )
    return response.choices[0].message.content
