"""What a short run leaves unloaded."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "support_desk"
UPDATED_BEFORE_THE_RUN = """
import copy, decimal, genai_prices
from genai_prices.data_snapshot import DataSnapshot, get_snapshot, set_custom_snapshot

providers = copy.deepcopy([each for each in get_snapshot().providers if each.id == "openai"])
providers[0].find_model("gpt-4o").prices = genai_prices.types.ModelPrice(input_mtok=decimal.Decimal("123.45"))
set_custom_snapshot(DataSnapshot(providers, from_auto_update=True))
from promptflight.__main__ import run
run()
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=EXAMPLE, capture_output=True, text=True, check=False)


def imported(*arguments):
    done = python("-X", "importtime", *arguments)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_small_check_loads_no_http_client():
    output, modules = imported("-m", "promptflight", "check", "--no-cache")
    assert "volatile-prefix" in output
    assert "genai_prices.data" in modules
    assert modules.isdisjoint({"httpx2", "asyncio"})


def test_default_settings_load_no_validator():
    program = "import promptflight.config as c; print(c.with_options(c.Config(), ignore=[], model=None).warn_at)"
    output, modules = imported("-c", program)
    assert output == "0.9\n"
    assert modules.isdisjoint({"pydantic", "pydantic_core"})


def test_a_deferred_package_still_has_all_its_names():
    program = (
        "from promptflight.__main__ import _defer_package; _defer_package('genai_prices');"
        "from genai_prices import types, Usage; print(Usage is types.Usage)"
    )
    assert python("-c", program).stdout == "True\n"


def test_a_command_uses_prices_that_were_updated_before_it():
    assert "123.45" in python("-c", UPDATED_BEFORE_THE_RUN, "model", "gpt-4o").stdout
