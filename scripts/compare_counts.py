"""Print the accuracy table of docs/measurements.md: promptflight's and litellm's counts against what providers billed.

    python scripts/compare_counts.py RECORDINGS.jsonl[.gz]

The recordings are as for fit_framing.py. Needs litellm and the extra `fit`.
"""

import argparse
import collections
import math
import os
from pathlib import Path

import numpy as np
from fit_framing import Recording, load

from promptflight.config import Config
from promptflight.core.prompt import Api
from promptflight.pricing import Model, resolve_model
from promptflight.tokens import estimate

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Else importing it downloads prices.
import litellm


def litellm_error(recording: Recording) -> float | None:
    """None where it takes no such request: it reads only Chat and Anthropic messages, and refuses some parts."""
    request, api = recording.request, recording.prompt.api
    if api not in (Api.OPENAI_CHAT, Api.ANTHROPIC):
        return None
    messages, tools, choice = request["messages"], request.get("tools"), request.get("tool_choice")
    if api is Api.ANTHROPIC:
        if request.get("system"):
            messages = [{"role": "system", "content": request["system"]}, *messages]
        functions = [tool | {"parameters": tool.get("input_schema", {})} for tool in tools or ()]
        tools, choice = [{"type": "function", "function": function} for function in functions], None
    try:
        tokens = litellm.token_counter(recording.prompt.model, messages=messages, tools=tools, tool_choice=choice)
    except Exception:
        return None
    return abs(tokens / recording.billed - 1)


def our_score(recording: Recording, model: Model) -> tuple[float, bool]:
    found = estimate(recording.prompt, model)
    return abs(found.tokens / recording.billed - 1), found.low <= recording.billed <= found.high < math.inf


def cells(errors: list[float]) -> str:
    return " / ".join(f"{share:.1%}" for share in np.percentile(errors, [50, 95], method="lower")) if errors else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    groups = collections.defaultdict(list)
    for recording in load(parser.parse_args().recordings):
        score = (*our_score(recording, recording.model), litellm_error(recording))
        groups[f"`{recording.prompt.api}` {recording.kind}"].append(score)
        groups["all"].append(score)
        if score[2] is not None:
            groups["all that litellm counts"].append(score)
        if recording.endpoint == "vertex":
            named = resolve_model(f"vertex_ai/{recording.model.name}", Config())
            groups["on Vertex, as recorded"].append(score)
            groups["on Vertex, with `vertex_ai/` in the name"].append((*our_score(recording, named), None))
    print("| Requests | Number | promptflight | Bill in range | litellm |\n|---|--:|--:|--:|--:|")
    for name, scores in sorted(groups.items()):
        ours, inside, others = zip(*scores, strict=True)
        counted = [] if name == "all" else [error for error in others if error is not None]
        print(f"| {name} | {len(scores):,} | {cells(ours)} | {np.mean(inside):.0%} | {cells(counted)} |")


if __name__ == "__main__":
    main()
