import os
import signal

import pytest
from ci_support import HEAD, bug, document, run, sender
from lsprotocol import types

pytestmark = pytest.mark.asyncio

HELPER = "from datetime import datetime\n\n\ndef greeting():\n    return 'Hello.'\n"
USES_HELPER = "from helper import greeting\n" + HEAD + sender("answer", "{greeting()} {POLICY}")


async def test_unsaved_text_gets_the_finding_that_check_gives_once_it_is_saved(editing):
    editor = await editing(HEAD + sender("answer"))
    assert await editor.open("app.py") == []
    [diagnostic] = await editor.replace("app.py", "{POLICY}", "{datetime.now()} {POLICY}")
    assert "datetime.now()" in editor.text_at("app.py", diagnostic.range)
    assert document("check", editor.root)["findings"] == []

    (editor.root / "app.py").write_text(editor.texts["app.py"])
    [finding] = document("check", editor.root)["findings"]
    assert (diagnostic.code, diagnostic.range.start.line + 1) == (finding["rule"], finding["line"])
    assert diagnostic.severity == types.DiagnosticSeverity[finding["severity"].title()]
    assert await editor.replace("app.py", "{datetime.now()} ", "") == []


async def test_a_helper_updates_the_prompts_in_other_files_until_its_edit_is_discarded(editing):
    editor = await editing({"app.py": USES_HELPER, "helper.py": HELPER})
    await editor.open("helper.py")
    [at_the_cause] = await editor.replace("helper.py", "'Hello.'", "datetime.now()")
    assert editor.text_at("helper.py", at_the_cause.range) == "datetime.now()"
    [diagnostic] = editor.shown("app.py")
    places = [each.location for each in diagnostic.related_information]
    assert types.Location(editor.uri("helper.py"), at_the_cause.range) in places

    assert await editor.open("app.py") == [diagnostic]
    editor.close("helper.py")
    await editor.until(lambda: not editor.shown("app.py") and not editor.shown("helper.py"))


async def test_a_template_is_checked_unsaved(editing):
    sends = sender("answer", "{Path('policy.md').read_text().format(now=datetime.now())}")
    editor = await editing("from pathlib import Path\n" + HEAD + sends)
    assert await editor.open("policy.md") == []
    [diagnostic] = await editor.replace("policy.md", "Rule 1:", "It is {now}. Rule 1:")
    assert (diagnostic.code, editor.text_at("policy.md", diagnostic.range)) == ("volatile-prefix", "{now}")


async def test_a_file_that_was_never_saved_is_checked(editing):
    editor = await editing({})
    await editor.open("new file é.py", HEAD + bug())
    assert editor.rules("new file é.py") == ["volatile-prefix"]


@pytest.mark.parametrize(
    ("encoding", "codec", "width"), [("utf-8", "utf-8", 1), (None, "utf-16-le", 2), ("utf-32", "utf-32-le", 4)]
)
async def test_columns_are_in_the_units_that_the_editor_chose(editing, encoding, codec, width):
    general = types.GeneralClientCapabilities(position_encodings=encoding and [encoding])
    editor = await editing({}, capabilities=types.ClientCapabilities(general=general))
    text = "\ufeff# \f \u2028\n" + HEAD + sender("answer", "😀é語 {datetime.now()} {POLICY}")
    [diagnostic] = await editor.open("app.py", text.replace("\n", "\r\n"))
    start, end = diagnostic.range.start, diagnostic.range.end
    marked = text.split("\n")[start.line].encode(codec)[start.character * width : end.character * width]
    assert marked.decode(codec).strip("{}") == "datetime.now()"


async def test_a_declared_encoding_is_kept(editing):
    editor = await editing({})
    text = "# coding: latin-1\n" + HEAD + sender("answer", "ééé {datetime.now()} {POLICY}")
    [diagnostic] = await editor.open("app.py", text)
    assert editor.text_at("app.py", diagnostic.range).strip("{}") == "datetime.now()"


async def test_settings_and_the_baseline_apply_and_are_read_again(editing):
    editor = await editing(HEAD + bug())
    assert await editor.open("app.py")
    assert types.CLIENT_REGISTER_CAPABILITY in editor.asked
    editor.write("promptflight.toml", 'ignore = ["volatile-prefix"]')
    await editor.until(lambda: not editor.shown("app.py"))
    editor.write("promptflight.toml", 'ignore = ["volatile-prefx"]')
    await editor.until(lambda: editor.shown("app.py"))
    assert "did you mean 'volatile-prefix'" in editor.shown("app.py")[0].message
    assert await editor.lenses("app.py") == []
    editor.write("promptflight.toml", "")
    await editor.until(lambda: editor.rules("app.py") == ["volatile-prefix"])
    run("check", editor.root, "--write-baseline")
    editor.saw_change(".promptflight-baseline.json")
    await editor.until(lambda: not editor.shown("app.py"))


async def test_each_project_has_its_own_settings_and_skips_what_check_skips(editing):
    names = ("app.py", "old/app.py", "tests/test_app.py", "build/app.py", "inner/app.py", ".venv/site-packages/a.py")
    settings = {
        "promptflight.toml": 'exclude = ["old/"]',
        ".gitignore": "build/",
        "inner/promptflight.toml": 'ignore = ["volatile-prefix"]',
    }
    editor = await editing(dict.fromkeys(names, HEAD + bug()) | settings)
    assert [name for name in names if await editor.open(name)] == ["app.py"]
    assert editor.rules("app.py") == ["volatile-prefix"]


async def test_the_options_apply(editing, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PROMPTFLIGHT_CACHE_DIR", str(cache := tmp_path_factory.mktemp("unused")))
    files = {"app.py": HEAD + bug(), "other.toml": 'ignore = ["volatile-prefix"]'}
    editor = await editing(files, "--config", "other.toml", "--no-cache")
    assert await editor.open("app.py") == []
    assert await editor.lenses("app.py")
    assert not list(cache.iterdir())


async def test_it_outlives_broken_files(editing):
    editor = await editing({"app.py": HEAD + bug(), "other.py": HEAD + bug()})
    await editor.open("other.py")
    await editor.open("app.py")
    for text in (HEAD + "def answer(:", "x = " + "(" * 5000, "\0", "# coding: nope\n", "# coding: hex\n"):
        editor.type("app.py", text)
        [diagnostic] = await editor.checked("app.py")
        assert diagnostic.code == "unreadable-file"
        assert await editor.actions("app.py", diagnostic) == []
        assert editor.rules("other.py") == ["volatile-prefix"]
    editor.type("app.py", HEAD + bug())
    assert [each.code for each in await editor.checked("app.py")] == ["volatile-prefix"]


async def test_a_file_that_is_opened_again_gets_its_diagnostics_again(editing):
    editor = await editing(HEAD + bug())
    first = await editor.open("app.py")
    editor.published.clear()
    editor.close("app.py")
    assert await editor.open("app.py") == first


async def test_superseded_versions_get_no_answer(editing):
    editor = await editing(HEAD + sender("answer"))
    await editor.open("app.py")
    os.kill(worker := editor.worker_id(), signal.SIGSTOP)  # So that no check can end between two edits.
    try:
        for number in range(50):
            editor.type("app.py", HEAD + bug() + "\n" * number)
        editor.type("app.py", HEAD + sender("answer"))
        await editor.all_read()
    finally:
        os.kill(worker, signal.SIGCONT)
    assert await editor.checked("app.py") == []
    assert [each.version for each in editor.published] == [1, 52]


async def test_the_projects_modules_are_never_imported(editing):
    trap = "open('imported', 'w')"
    editor = await editing({"app.py": HEAD + bug(), "pickle.py": trap, "asyncio.py": trap, "promptflight.py": trap})
    assert await editor.open("app.py")
    assert not (editor.root / "imported").exists()


async def test_it_outlives_its_worker(editing):
    editor = await editing(HEAD + bug())
    await editor.open("app.py")
    os.kill(editor.worker_id(), signal.SIGKILL)
    await editor.replace("app.py", "It is", "Now it is")
    await editor.replace("app.py", "Now it is", "It is")
    assert editor.rules("app.py") == ["volatile-prefix"]
