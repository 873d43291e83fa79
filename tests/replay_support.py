"""Logs for the tests of replay."""

import json
from datetime import timedelta

from ci_support import run
from guard_support import POLICY, START, chat, history, stamp


def replayed(*arguments, stdin=None):
    return json.loads(run("replay", *arguments, "--output-format", "json", stdin=stdin).stdout)


def usage(tokens, read=0, write=0, output=50):
    details = {"cached_tokens": read, "cache_write_tokens": write}
    return {"prompt_tokens": tokens, "completion_tokens": output, "prompt_tokens_details": details}


def conversation(name="a", turns=6, *, busted=False, system=POLICY, billed=True):
    """Rows with times, and with the bills that a provider would send."""
    rows, before = [], 0
    for turn in range(turns):
        request = chat(history(name, turn), stamp(turn) * busted + system)
        tokens, read = 3280 + 94 * turn, 0 if busted else before
        rows.append({"at": (START + timedelta(seconds=20 * turn)).isoformat(), "request": request})
        rows[-1] |= {"usage": usage(tokens, read, tokens - read)} if billed else {}
        before = tokens
    return rows


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def saved(path, rows):
    path.write_text(lines(rows))
    return path
