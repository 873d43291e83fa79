"""A call that is skipped as fruitless must not take the result of another."""

from promptflight.config import Config
from promptflight.static.analysis import analyse

HELPER = """
import os
from openai import OpenAI

def setting(value):
    if isinstance(value, dict):
        return value["name"]
    return value
"""
SENDER = """
def send_{0}(question):
    provider = setting(os.environ.get("PROVIDER") or "openai")
    model = setting(os.environ.get("MODEL") or "gpt-4.1")
    OpenAI().responses.create(model=model, instructions=f"You run on {{provider}}.", input=question)
"""


def test_calls_whose_arguments_have_other_defaults_are_told_apart(project):
    root = project(HELPER + "".join(map(SENDER.format, range(20))))
    models = [found.prompt.model for found in analyse([root], Config(), root).prompts]
    assert models == ["gpt-4.1"] * 20
