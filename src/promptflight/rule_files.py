"""Finds the files under `rules/`. Unlike validating them, this takes no time to import."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
RULES = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parents[1] / "rules"  # wheel, or checkout


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


@cache
def sink_tables() -> list[dict[str, Any]]:
    return [read_toml(path) for path in sorted(RULES.glob("sinks/*.toml"))]


@cache
def rule_names() -> tuple[str, ...]:
    return tuple(sorted(page.parent.name for page in RULES.glob("checks/*/rule.md")))
