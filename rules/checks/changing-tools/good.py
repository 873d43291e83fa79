from openai import OpenAI

POLICY = "A sentence of policy. " * 400
LOOK_UP = {"type": "function", "name": "look_up_order", "parameters": {"type": "object"}}
REFUND = {"type": "function", "name": "issue_refund", "parameters": {"type": "object"}}
client = OpenAI()


def answer(question):
    allowed = [{"type": "function", "name": "look_up_order"}]
    if "refund" in question:
        allowed.append({"type": "function", "name": "issue_refund"})
    return client.responses.create(
        model="gpt-5",
        tools=[LOOK_UP, REFUND],
        tool_choice={"type": "allowed_tools", "mode": "auto", "tools": allowed},
        instructions=POLICY,
        input=question,
    )
