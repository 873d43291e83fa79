"""The README shows what the product really prints."""

import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
README = (CHECKOUT / "README.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.DOTALL)[1]


def test_the_first_command_prints_what_is_shown():
    arguments = block("sh").partition("/promptflight ")[2].split()
    run = subprocess.run(
        [sys.executable, "-m", "promptflight", *arguments], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert (run.returncode, run.stdout) == (1, block("text"))


def test_the_library_example_warns(capsys):
    exec(block("python"), {})
    assert "warning[price-tier]" in capsys.readouterr().out


def test_ci_runs_the_test_command():
    command = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[1]
    assert command in (CHECKOUT / ".ci" / "run").read_text()
