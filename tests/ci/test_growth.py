"""`list --against`, where a prompt is hard to follow or to read."""

import shutil
from pathlib import Path

import pytest
from ci_support import HEAD, commit, document, edit, git, run, sender
from conftest import POLICY

READS_FILE = (
    HEAD
    + "from pathlib import Path\nPOLICY = (Path(__file__).parent / '{}').read_text()\n"
    + sender("answer").replace("{POLICY}", "{{POLICY}}")
)
LOCAL = ("-c", "protocol.file.allow=always")


def gate(limit="5%"):
    return run("list", "--against", "HEAD", "--max-growth", limit)


def changes():
    return document("list", "--against", "HEAD")["prompts"]


@pytest.mark.parametrize("new_name", ["app.py", "desk/chat.py"])
def test_growth_is_seen_across_a_rename(files, new_name):
    files(HEAD + sender("answer") + sender("other", "Be brief, and answer in English."))
    commit()
    Path("app.py").unlink()
    files({new_name: HEAD + sender("third", "Be brief, and answer in English.") + sender("reply", "{POLICY}{POLICY}")})
    assert {each["name"]: each["before"]["name"] for each in changes()} == {
        f"{new_name}::reply": "app.py::answer",
        f"{new_name}::third": "app.py::other",
    }
    assert (gate().exit_code, gate("150%").exit_code) == (1, 0)


def test_a_renamed_and_rewritten_prompt_is_known_by_its_file(files):
    files(READS_FILE.format("policy.md"))
    commit()
    edit("app.py", "def answer", "def reply")
    Path("policy.md").write_text("Parcels leave on the next working day. " * 3000)
    assert gate().exit_code == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [("policy.md", POLICY.encode() + b"Caf\xe9"), ("app.py", b"client.responses.create(model='gpt-4.1', input=")],
    ids=["text", "source"],
)
def test_what_can_no_longer_be_read_fails(files, name, content):
    files(READS_FILE.format("policy.md"))
    commit()
    Path(name).write_bytes(content)
    assert (gate().exit_code, "it may have grown" in " ".join(gate().stdout.split())) == (1, True)
    assert not document("list", "--against", "HEAD", "--max-growth", "5%")["ok"]
    assert run("list", "--against", "HEAD").exit_code == 0


def test_a_file_that_was_as_unreadable_before_fails_only_once_it_is_edited(files):
    files({"app.py": HEAD + sender("answer"), "draft.py": "client.responses.create(model='gpt-4.1', input="})
    commit()
    assert (gate().exit_code, "draft.py:1: not read" in gate().stdout) == (0, True)
    edit("draft.py", "input=", "input='more")
    assert gate().exit_code == 1
    edit("draft.py", "'more", "'more')")
    assert (gate().exit_code, "could not be read in HEAD" in gate().stdout) == (0, True)


@pytest.fixture
def _with_submodule(files, tmp_path_factory, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(shared := tmp_path_factory.mktemp("shared"))
        Path("rules.md").write_text(POLICY)
        commit()
    files(READS_FILE.format("prompts/rules.md"))
    git("init", "-q")
    git(*LOCAL, "submodule", "add", "-q", str(shared), "prompts")
    commit()


@pytest.mark.usefixtures("_with_submodule")
class TestSubmodules:
    def test_they_are_read_as_the_revision_has_them(self, monkeypatch):
        monkeypatch.setenv("GIT_DIR", str(Path(".git").resolve()))  # As in a hook.
        assert (gate().exit_code, [each["status"] for each in changes()]) == (0, ["unchanged"])
        Path("prompts/rules.md").write_text(POLICY * 2)
        assert gate().exit_code == 1

    def test_one_that_was_removed_is_still_read(self):
        git("rm", "-q", "prompts")
        edit("app.py", "prompts/rules.md", "policy.md")
        assert [each["status"] for each in changes()] == ["unchanged"]

    def test_one_that_is_not_checked_out_is_read_on_neither_side(self):
        git("submodule", "deinit", "-q", "prompts")
        assert [each["status"] for each in changes()] == ["unchanged"]

    def test_one_that_lacks_the_commit_says_so(self):
        shutil.rmtree("prompts")
        git("init", "-q", "prompts")
        Path("prompts/rules.md").write_text(POLICY)
        assert (gate().exit_code, "fetch it first" in gate().stderr) == (2, True)
        edit("app.py", "prompts/rules.md", "policy.md")
        assert gate("99999").exit_code == 0


SWITCHES = {
    "a marker": """
        import anthropic
        def answer(question):
            system = [{"type": "text", "text": POLICY<<, "cache_control": {"type": "ephemeral"}>>}]
            turns = [{"role": "user", "content": question}]
            return anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", system=system, messages=turns)
    """,
    "LiteLLM": """
        import litellm
        def answer(question):
            turns = [{"role": "system", "content": POLICY}, {"role": "user", "content": question}]
            points = [{"location": "message", "role": "system"}]
            return litellm.completion("anthropic/claude-sonnet-4-6", turns<<, cache_control_injection_points=points>>)
    """,
}


@pytest.mark.parametrize("source", SWITCHES.values(), ids=list(SWITCHES))
def test_turning_caching_off_costs_what_check_says(files, source):
    ahead, _, rest = f"        from texts import POLICY{source}".partition("<<")
    switch, _, behind = rest.partition(">>")
    files(ahead + switch + behind)
    commit()
    files(ahead + behind)
    [finding], [change] = document("check")["findings"], changes()
    assert change["dollars_per_1000_calls"] == pytest.approx(finding["dollars_per_1000_calls"], rel=0.01)
    assert finding["dollars_per_1000_calls"] > 10
