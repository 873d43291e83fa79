from uuid import uuid4

from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    return client.responses.create(model="gpt-5", instructions=POLICY, input=question, prompt_cache_key=str(uuid4()))
