from openai import OpenAI

POLICY = "A sentence of policy. " * 400
client = OpenAI()


def chat(history, question):
    history.append({"role": "user", "content": question})
    start = max(0, len(history) - 20) // 40 * 40
    reply = client.chat.completions.create(
        model="gpt-4.1",
        messages=[{"role": "system", "content": POLICY}, *history[start:]],
    )
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
