"""What the rows of `rules/providers/` say of one model."""

import re
from functools import cache
from typing import Any

from promptflight.knowledge.data import Schema, validated
from promptflight.rule_files import RULES, read_toml


@cache
def _model_rows(topic: str) -> list[dict[str, Any]]:
    return [row for path in sorted(RULES.glob(f"providers/*/{topic}.toml")) for row in read_toml(path)["models"]]


def model_facts(topic: str, model_id: str, schema: type[Schema]) -> Schema:
    """Layer the `[[models]]` rows of `providers/*/<topic>.toml` whose `match` is found in `model_id`.

    Later rows override earlier ones key by key, and the schema's defaults hold for a model that no row matches.
    """
    facts: dict[str, Any] = {}
    for row in _model_rows(topic):
        if re.search(row["match"], model_id):
            facts |= row
    facts.pop("match", None)
    return validated(schema, facts)
