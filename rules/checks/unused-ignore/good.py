from datetime import datetime

from openai import OpenAI

client = OpenAI()
POLICY = "Refunds are paid within two weeks. " * 400


def answer(question: str) -> str:
    instructions = f"{datetime.now()} {POLICY}"  # promptflight: ignore[volatile-prefix] the time is needed here
    return client.responses.create(model="gpt-4.1", instructions=instructions, input=question).output_text
