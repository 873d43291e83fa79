import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from token_support import WEATHER, user

from promptflight import count

SCRIPT = Path(__file__).parents[2] / "scripts" / "fit_framing.py"


def held_back_score(tmp_path, model_and_extra_by_source):
    """Fits on bills that differ from today's count, saved as Windows would."""
    pytest.importorskip("numpy")
    pytest.importorskip("tomlkit")
    lines = []
    for source, (model, extra) in model_and_extra_by_source.items():
        for words in range(1, 4):
            tools = [{"type": "function", "function": WEATHER}]
            request = {"model": model, "messages": [user("word " * words)], "tools": tools}
            usage = {"prompt_tokens": count(request).tokens + extra, "completion_tokens": 1}
            lines.append(json.dumps({"request": request, "usage": usage, "source": source}))
    recordings = tmp_path / "recordings.jsonl"
    recordings.write_text("\n\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    output = subprocess.run([sys.executable, SCRIPT, recordings], capture_output=True, text=True, check=True).stdout
    return float(re.search(r"held back .* p95 ([\d.]+)%", output)[1])


def test_the_fit_finds_a_changed_template_from_other_sources(tmp_path):
    assert held_back_score(tmp_path, {"a": ("gpt-4o", 50), "b": ("gpt-4o", 50)}) == 0


def test_a_model_that_is_held_back_takes_its_familys_constants_and_not_its_own(tmp_path):
    # Nova's tool prompt is about 340 tokens, and Nova 2's about 850.
    assert 40 < held_back_score(tmp_path, {"a": ("nova-pro", 0), "b": ("nova-lite", 0), "c": ("nova-2-lite", 0)}) < 70
