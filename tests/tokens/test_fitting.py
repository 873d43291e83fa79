import json
import subprocess
import sys
from pathlib import Path

import pytest
from token_support import WEATHER, user

from promptflight import count

SCRIPT = Path(__file__).parents[2] / "scripts" / "fit_framing.py"


def test_the_fit_finds_a_changed_template_from_other_sources(tmp_path):
    pytest.importorskip("numpy")
    pytest.importorskip("tomlkit")
    lines = []
    for words in range(1, 7):
        tools = [{"type": "function", "function": WEATHER}]
        request = {"model": "gpt-4o", "messages": [user("word " * words)], "tools": tools}
        usage = {"prompt_tokens": count(request).tokens + 50, "completion_tokens": 1}
        lines.append(json.dumps({"request": request, "usage": usage, "source": "ab"[words % 2]}))
    recordings = tmp_path / "recordings.jsonl"
    recordings.write_text("\n\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    output = subprocess.run([sys.executable, SCRIPT, recordings], capture_output=True, text=True, check=True).stdout
    assert "held back  n=6  median error 0.0%  p95 0.0%" in output
