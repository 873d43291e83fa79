from openai import OpenAI

POLICY = "A sentence of policy. " * 400
OPEN = {"ceramics", "maps", "coins", "clocks"}
client = OpenAI()


def answer(question):
    galleries = ", ".join(sorted(OPEN))
    return client.chat.completions.create(
        model="gpt-4.1",
        messages=[
            {"role": "system", "content": f"Open galleries: {galleries}.\n\n{POLICY}"},
            {"role": "user", "content": question},
        ],
    )
