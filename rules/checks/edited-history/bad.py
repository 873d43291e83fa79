from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def chat(history, question):
    history.append({"role": "user", "content": question})
    for message in history[:-4]:
        message["content"] = message["content"][:200]
    reply = client.chat.completions.create(
        model="gpt-4.1",
        messages=[{"role": "system", "content": POLICY}, *history],
    )
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
