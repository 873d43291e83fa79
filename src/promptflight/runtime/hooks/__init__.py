"""Puts a guard into an SDK's client. Each SDK's module is imported only when one of its clients is given."""

from importlib import import_module

from promptflight.core.errors import InputError
from promptflight.runtime.hooks.call import Watchers

_MODULES = {
    "openai._base_client.BaseClient": "openai",
    "anthropic._base_client.BaseClient": "anthropic",
    "google.genai.client.Client": "genai",
    "google.genai.client.AsyncClient": "genai",
    "botocore.client.BedrockRuntime": "bedrock",
}


def watchers_of(client: object) -> Watchers:
    """Those who see the client's requests. The first use installs the hook."""
    for base in type(client).__mro__:
        if module := _MODULES.get(f"{base.__module__}.{base.__name__}"):
            watchers: Watchers = import_module(f"{__name__}.{module}").install(client)
            return watchers
    raise InputError(
        f"cannot wrap this {type(client).__name__}: give an OpenAI, Anthropic, google-genai or boto3 bedrock-runtime "
        "client, or use guard.litellm_callback() or guard.langchain_callback()"
    )
