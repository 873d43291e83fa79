from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def answer(question):
    policy = {"type": "input_text", "text": POLICY, "prompt_cache_breakpoint": {"mode": "explicit"}}
    return client.responses.create(
        model="gpt-5.6-terra",
        prompt_cache_options={"mode": "explicit"},
        input=[{"role": "developer", "content": [policy]}, {"role": "user", "content": question}],
    )
