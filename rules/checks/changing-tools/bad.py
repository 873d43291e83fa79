from openai import OpenAI

POLICY = "A sentence of policy. " * 400
LOOK_UP = {"type": "function", "name": "look_up_order", "parameters": {"type": "object"}}
REFUND = {"type": "function", "name": "issue_refund", "parameters": {"type": "object"}}
client = OpenAI()


def answer(question):
    tools = [LOOK_UP]
    if "refund" in question:
        tools.append(REFUND)
    return client.responses.create(model="gpt-5", tools=tools, instructions=POLICY, input=question)
