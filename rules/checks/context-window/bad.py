from openai import OpenAI

client = OpenAI()
MANUAL = "Hold the reset button for five seconds. " * 15_000


def answer(question: str) -> str | None:
    response = client.chat.completions.create(
        model="gpt-4o",
        max_completion_tokens=16_000,
        messages=[
            {"role": "system", "content": MANUAL},
            {"role": "user", "content": question},
        ],
    )
    return response.choices[0].message.content
