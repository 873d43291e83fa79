"""The README shows what the product really prints."""

import re
import shutil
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


def test_a_dry_run_ends_with_the_table_that_is_shown(tmp_path):
    desk = shutil.copytree(CHECKOUT / "examples" / "support_desk", tmp_path / "desk")
    (desk / "app.py").write_text("from desk.chat import Chat\n\nlist(map(Chat().reply, 'abc'))\n")
    command, table = block("console").split("\n", 1)
    arguments = [sys.executable if word == "python" else word for word in command.split()[1:]]
    run = subprocess.run([sys.executable, "-m", *arguments], cwd=desk, capture_output=True, text=True)
    assert run.returncode == 1
    assert "--> prompts/support.md:1:69" in run.stderr
    assert re.sub(r"\d", "0", table) in re.sub(r"\d", "0", run.stderr)  # The clock is a part of the count.


def test_the_library_example_warns(capsys):
    exec(block("python"), {})
    assert "warning[price-tier]" in capsys.readouterr().out


def test_ci_runs_the_test_command():
    command = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)[1]
    assert command in (CHECKOUT / ".ci" / "run").read_text()
