"""The manual is current, its links lead somewhere, and its settings and commands do what it shows."""

import json
import re
import runpy
import shlex
import shutil
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import click
import jsonschema
import pytest
import time_machine
from ci_support import CHECKOUT, HEAD, bug, commit, edit, git, run, sender

from promptflight.cli import main
from promptflight.config import Config

DOCS = CHECKOUT / "docs"
PAGES = {path.name: path for path in [CHECKOUT / "README.md", *sorted(DOCS.glob("*.md"))]}


def blocks(name, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[name].read_text("utf-8"))


def examples(language):
    return [
        pytest.param(text, id=f"{name}-{number}")
        for name in PAGES
        for number, text in enumerate(blocks(name, language))
    ]


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text("utf-8"))


def anchors(path):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(path))
    }


@pytest.mark.parametrize("name", ["write_reference.py", "write_rule_reference.py"])
def test_the_generated_pages_are_current(name):
    script = runpy.run_path(CHECKOUT / "scripts" / name)
    assert script["FILE"].read_text("utf-8") == script["reference"](), f"run python scripts/{name}"


def test_the_readme_leads_to_every_page():
    assert {f"docs/{path.name}" for path in DOCS.glob("*.md")} <= set(
        re.findall(r"docs/\w+\.md", prose(PAGES["README.md"]))
    )


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[name])):
        target = PAGES[name].parent / (file or name)
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("text", examples("toml"))
def test_settings_are_valid(text):
    document = tomllib.loads(text)
    settings = document["tool"]["promptflight"] if "tool" in document else document
    jsonschema.validate(settings, json.loads((CHECKOUT / "promptflight.schema.json").read_text("utf-8")))
    assert Config(**settings) != Config()


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_every_option_is_described(name):
    described = set(re.findall(r"--[\w-]+", "".join(path.read_text("utf-8") for path in PAGES.values())))
    command = main.get_command(click.Context(main), name)
    assert {option for each in command.params for option in each.opts if option.startswith("--")} <= described


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A copy of the example app is the working directory."""
    monkeypatch.chdir(shutil.copytree(CHECKOUT / "examples" / "support_desk", tmp_path / "desk"))
    with time_machine.travel(datetime(2027, 1, 2, tzinfo=UTC)):
        yield


def assert_prints_what_is_shown(name, number=0):
    command, shown = blocks(name, "console")[number].split("\n", 1)
    assert run(*shlex.split(command)[2:]).stdout.startswith(shown)


@pytest.mark.parametrize(("name", "number"), [("forecast.md", 0), ("budgets.md", 1)])
def test_a_command_prints_what_is_shown(name, number, desk):
    assert_prints_what_is_shown(name, number)


def test_the_architecture_follows_the_real_example(desk):
    source = "".join(path.read_text() for path in Path("desk").glob("*.py"))
    assert all(line in source for line in "".join(blocks("architecture.md", "py")).splitlines())
    [finding] = json.loads(run("check", "--output-format", "json").stdout)["findings"]
    page = prose(PAGES["architecture.md"])
    assert f"`{finding['rule']}` is an {finding['severity']}" in page
    assert f"character {finding['column'] - 1}" in page
    behind, minimum = re.findall(r"\d[\d,]*", finding["proof"][1])
    assert f"{behind} tokens" in page
    assert f"minimum of {minimum}" in page


def test_the_comparison_is_the_one_shown(desk):
    edit("prompts/support.md", " It is now {now}.", "")
    git("init", "-qb", "main")
    commit()
    with Path("prompts/support.md").open("a") as prompt:
        prompt.write("- Helmets can be returned only if the seal on the box is unbroken, for reasons of safety.\n")
    assert_prints_what_is_shown("budgets.md", 2)


def test_the_count_is_the_one_shown(desk):
    request = {
        "model": "gpt-5.6-terra",
        "max_completion_tokens": 2000,
        "tools": [{"type": "function", "function": {"name": "search", "description": "Search the shop."}}],
        "messages": [{"role": "system", "content": " the" * 1000}, {"role": "user", "content": " the" * 252_000}],
    }
    Path("request.json").write_text(json.dumps(request))
    assert_prints_what_is_shown("budgets.md")


def test_the_mistake_is_reported_as_shown(desk):
    Path("promptflight.toml").write_text('ignore = ["price-teir"]')
    assert run("check").stderr.endswith(blocks("configuration.md", "text")[0].partition("/app/")[2])


def test_the_baseline_is_written_as_shown(project, monkeypatch):
    monkeypatch.chdir(project(HEAD + bug("a") + bug("b") + sender("c")))
    _, command, *shown, _ = blocks("adopting.md", "console")[0].splitlines()
    assert run(*shlex.split(command)[2:]).output.splitlines() == shown


def test_the_commands_that_show_no_output_run(project, monkeypatch):
    for command in "".join(blocks("fixes.md", "console")).splitlines():
        monkeypatch.chdir(project(HEAD + bug()))
        assert run(*shlex.split(command, comments=True)[2:]).exit_code == ("--diff" in command)


def test_the_fix_is_the_one_shown(project, monkeypatch):
    def side(sign):
        return HEAD + "".join(
            line[1:] for line in blocks("fixes.md", "diff")[0].splitlines(True) if line[0] in f" {sign}"
        )

    monkeypatch.chdir(project(side("-")))
    run("check", "--fix", "--unsafe-fixes")
    assert Path("app.py").read_text() == side("+")
