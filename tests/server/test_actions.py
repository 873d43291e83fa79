import pytest
from ci_support import HEAD, bug, run, sender
from lsprotocol import types

pytestmark = pytest.mark.asyncio

UNORDERED = sender("ordered", "{', '.join({'refunds', 'orders'})} {POLICY}")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_fix_makes_the_change_of_the_command_line(editing, line_end):
    text = (HEAD + bug()).replace("It is", "😀 It is").rstrip().replace("\n", line_end)
    editor = await editing({"app.py": text.encode()})
    [diagnostic] = await editor.open("app.py")
    fix, _ = await editor.actions("app.py", diagnostic)
    assert (fix.title, fix.is_preferred) == ("Fix volatile-prefix (unsafe: changes the request)", False)
    assert fix.edit.document_changes[0].text_document.version == 1
    await editor.apply(fix)
    assert editor.shown("app.py") == []
    assert (editor.root / "app.py").read_bytes().decode() == text
    run("check", editor.root, "--fix", "--unsafe-fixes")
    assert (editor.root / "app.py").read_bytes().decode() == editor.texts["app.py"]


@pytest.mark.parametrize("title", ["Fix", "Ignore"])
async def test_an_action_touches_only_its_own_finding(editing, title):
    editor = await editing({"app.py": ""}, capabilities=types.ClientCapabilities())
    first, second = await editor.open("app.py", HEAD + bug("first") + bug("second"))
    await editor.apply(next(each for each in await editor.actions("app.py", second) if each.title.startswith(title)))
    assert [each.range for each in editor.shown("app.py")] == [first.range]


async def test_fix_all_makes_only_the_safe_fixes(editing):
    editor = await editing(HEAD + bug() + UNORDERED)
    diagnostics = {each.code: each for each in await editor.open("app.py")}
    fix, _ = await editor.actions("app.py", diagnostics["unstable-order"])
    assert (fix.title, fix.is_preferred) == ("Fix unstable-order", True)
    [everything] = await editor.actions("app.py", diagnostics["volatile-prefix"], [types.CodeActionKind.SourceFixAll])
    await editor.apply(everything)
    assert editor.rules("app.py") == ["volatile-prefix"]


@pytest.mark.parametrize("title", ["Fix", "Ignore"])
async def test_a_template_is_fixed_in_place_and_silenced_in_the_code_that_renders_it(editing, title):
    sends = sender("answer", "{Path('policy.md').read_text().format(now=datetime.now())}")
    editor = await editing("from pathlib import Path\n" + HEAD + sends)
    await editor.open("policy.md")
    [diagnostic] = await editor.replace("policy.md", "Rule 0:", "It is {now}.\nRule 0:")
    actions = await editor.actions("policy.md", diagnostic)
    await editor.apply(next(each for each in actions if each.title.startswith(title)))
    assert ("app.py" in editor.texts) == (title == "Ignore")
    assert editor.shown("policy.md") == editor.shown("app.py") == []


async def test_a_template_that_no_code_renders_gets_a_comment_of_its_own(editing):
    editor = await editing({"promptflight.toml": 'model = "gpt-4.1"'})
    policy = (editor.root / "policy.md").read_text()
    [diagnostic] = await editor.open("system_prompt.j2", "It is {{ current_time }}.\n" + policy)
    await editor.apply((await editor.actions("system_prompt.j2", diagnostic))[-1])
    assert editor.texts["system_prompt.j2"].startswith("{# promptflight: ignore[volatile-prefix] #}It is")
    assert editor.shown("system_prompt.j2") == []
