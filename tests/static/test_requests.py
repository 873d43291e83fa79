"""Requests and their parts that are not written as an SDK's call shows them."""

import pytest
from static_support import assert_findings

CHAT = 'client.chat.completions.create(model="gpt-4.1", '
DJANGO = """
    from django.template.loader import render_to_string
    def ask():
        return send(render_to_string("system.txt", {"now": time.time(), "policy": POLICY}))
"""
PROGRAMS = {
    "a body for Gemini that is posted by hand": """
        import httpx
        def ask(contents):
            system = {"parts": [{"text": f"{time.time()} {POLICY * 4}"}]}  # <- error volatile-prefix
            url = "https://example.com/v1beta/models/gemini-3.1-pro-preview:generateContent"
            return httpx.post(url, json={"systemInstruction": system, "contents": contents})
    """,
    "a Django template": {"app.py": DJANGO, "templates/system.txt": "{{ now }} <- error volatile-prefix\n{{ policy }}"},
    "a Django template in its own syntax": {"app.py": DJANGO, "templates/system.txt": '{{ now|date:"Y" }}{{ policy }}'},
    "a set in a pydantic schema": f"""
        from pydantic import BaseModel, Field
        class Assign(BaseModel):
            team: str = Field(json_schema_extra={{"enum": list({{"roof", "drain", "lock"}})}})
        def ask():
            tools = [{{"type": "function", "function": {{"name": "assign", "parameters": Assign.model_json_schema()}}}}]
            messages = [{{"role": "system", "content": POLICY}}]
            {CHAT}tools=tools, messages=messages)  # <- warning unstable-order
    """,
    "a text that is cut past a tier": """
        def ask(dump):
            messages = [{"role": "user", "content": f"Explain {dump[:2_000_000]}"}]
            litellm.completion(model="gemini/gemini-3.1-pro-preview", messages=messages)  # <- warning price-tier
    """,
    "a helper that packs up to a setting": """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            max_tokens: int = 600_000
        def pack(documents):
            chosen, used = [], 0
            for document in documents:
                used += len(document) // 4
                if used > Settings().max_tokens:
                    break
                chosen.append(document)
            return "".join(chosen)
        def ask(documents):
            messages = [{"role": "user", "content": pack(documents)}]
            litellm.completion(model="gemini/gemini-3.1-pro-preview", messages=messages)  # <- warning price-tier
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts
