"""Run the tests with each dependency at the lowest version that pyproject.toml allows.

    python scripts/check_lowest_bounds.py [--venv FOLDER] [PYTEST_OPTION...]

The SDKs and the other test tools stay at their newest. They need newer versions of a few of our dependencies, so the
tests that drive them run second, with those few raised. Needs uv.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXTRAS_FOR_USERS = ("otel", "pytest")
NEWER_FOR_TOOLS = ("click", "opentelemetry-api", "pydantic")
TESTS_WITH_TOOLS = (
    "tests/apis/test_sdk_fields.py",
    "tests/ci/test_recipes.py",
    "tests/fixes/test_on_the_wire.py",
    "tests/replay/test_formats.py",
    "tests/runtime",
    "tests/test_doc_examples.py",
    # These compare with files that the newest click and pydantic wrote.
    "tests/ci/test_settings.py",
    "tests/test_manual.py",
)


def lowest_versions(project: dict) -> list[str]:
    extras = project["optional-dependencies"]
    requirements = [*project["dependencies"], *(each for extra in EXTRAS_FOR_USERS for each in extras[extra])]
    bounds = {requirement: re.match(r"([\w.-]+)>=([\w.]+)", requirement) for requirement in requirements}
    if unbounded := [requirement for requirement, bound in bounds.items() if bound is None]:
        sys.exit(f"give a lower bound to {', '.join(unbounded)}")
    return [f"{bound[1]}=={bound[2]}" for bound in bounds.values() if bound]


def test_with(pins: list[str], venv: Path, pytest_arguments: list[str]) -> int:
    python, overrides = venv / "bin" / "python", venv / "lowest.txt"
    overrides.write_text("\n".join(pins), encoding="utf-8")
    install = ["uv", "pip", "install", "-q", "--upgrade", "--python", python, "--override", overrides]
    subprocess.run([*install, "-e", f"{ROOT}[test,fit]"], check=True)
    print("Testing with", ", ".join(pins), flush=True)
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run([python, "-m", "pytest", *pytest_arguments], cwd=ROOT, env=environment).returncode


def run(venv: Path, options: list[str]) -> int:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    oldest_python, pins = project["requires-python"].removeprefix(">="), lowest_versions(project)
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", oldest_python, venv], check=True)
    first = test_with(pins, venv, [*options, *(f"--ignore={path}" for path in TESTS_WITH_TOOLS)])
    allowed = [pin for pin in pins if pin.partition("==")[0] not in NEWER_FOR_TOOLS]
    return test_with(allowed, venv, [*options, *TESTS_WITH_TOOLS]) or first


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--venv", type=Path, help="keep the environment here, to use it again")
    arguments, pytest_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        return run((arguments.venv or Path(scratch)).resolve(), pytest_arguments)


if __name__ == "__main__":
    sys.exit(main())
