from pathlib import Path

from openai import OpenAI

from desk.opening_hours import shop_time

PROMPT = (Path(__file__).parent.parent / "prompts" / "support.md").read_text()


class Chat:
    def __init__(self) -> None:
        self.client = OpenAI()
        self.turns: list[dict[str, str]] = []

    def reply(self, question: str) -> str:
        self.turns.append({"role": "user", "content": question})
        system = PROMPT.format(now=shop_time())
        response = self.client.responses.create(model="gpt-5.6-terra", instructions=system, input=self.turns)
        self.turns.append({"role": "assistant", "content": response.output_text})
        return response.output_text
