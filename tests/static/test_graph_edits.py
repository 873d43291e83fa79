"""Each way in which one file's edit can change an answer of the graph is seen from that file alone."""

import pytest

from promptflight.config import Config
from promptflight.static.graph.edits import keeps_the_graph
from promptflight.static.index.indexer import index_file
from promptflight.static.index.vocabulary import Vocabulary
from promptflight.static.nomination.guide import Guide
from promptflight.static.rules import Rules
from promptflight.static.source.project import Project

CALLS_G = "def f(): return g()\nfrom b import g\nimport c, d"
CLOCK = "import time\ndef g(): return time.time()"
MAIN = "import a\ndef main(): a.h()\nmain()"
# The look-up, a.py, then b.py before and after.
CASES = {
    "a call": (["has_callers", 1], "def f(): pass", "import a", "import a\ndef g(): a.f()"),
    "a store": (["writers", "", "X"], "X = []", "import a", "import a\ndef g(): a.X = 1"),
    "a decorator": (["decorated_by", 1], "def f(x): pass", "import a", "import a\n@a.f\ndef g(): pass"),
    "a namesake": (["targets", 1, "tell"], "def f(x): x.tell()", "import a", "import a\nclass B:\n def tell(s): pass"),
    "a callee": (["summary", 1], CALLS_G, "import time\ndef g(): return 1", CLOCK),
    "a missing callee": (["summary", 1], CALLS_G, "import time", CLOCK),
    "a name passed on": (["summary", 1], CALLS_G, "import c, d\nfrom d import g", "import c, d\nfrom c import g"),
    "a star": (["summary", 1], CALLS_G, "import c, d\nfrom d import *", "import c, d\nfrom c import *"),
    "an alias": (["has_callers", 1], "def f(): pass\ndef g(): b.h()\nimport b", "import a", "from a import f as h"),
    "a subclass": (
        ["targets", 2, "tell"],
        "class A:\n def f(self): self.tell()\n def tell(self): pass",
        "import a\nclass B:\n def tell(self): pass",
        "import a\nclass B(a.A):\n def tell(self): pass",
    ),
    "a base's field": (
        ["writers", "A", "y"],
        "import b, time\nclass A(b.B):\n y: str = ''\ndef f(): return A(time.time())",
        "class B: pass",
        "class B:\n x: str = ''",
    ),
    "a trait": (["has_tool_loop"], "import b", "", "def g(reply):\n while True: reply.tool_calls"),
    "a package": (["component_imports", ("ollama",)], "import b", "", "import ollama"),
    "a mention": (["unused_name", 1], "def f(): pass\ndef h(): pass", MAIN, f"{MAIN}\ndef g(): return [a.f]"),
    "an import": (
        ["unused_name", 1],
        "def f(): pass\nimport b",
        "def main(): pass\nmain()",
        f"from a import f\n{MAIN[9:]}",
    ),
    "a noun": (["functions_about", "memor", ("save*",)], "import b", "", "def save_memory(): pass"),
    "a fact": (["removes_markers"], "import b", "", "def g(block): block.pop('cache_control')"),
    "a link": (["is_stored", "x"], "", "def g(it): it.x = 1", "import a\ndef g(it): it.x = 1"),
    "a lost link": (["is_stored", "x"], "", "import a\ndef g(it): it.x = 1", "def g(it): it.x = 1"),
}


def asked(root, lookup, a, b):
    texts = {"a.py": a, "b.py": b, "c.py": CLOCK, "d.py": "def g(): pass"}
    unsaved = {root / name: text.encode() for name, text in texts.items()}
    project, vocabulary = Project(root, list(unsaved), unsaved), Vocabulary(Rules(Config()))
    records = {str(path): index_file(project.parse_afresh(path), vocabulary) for path in unsaved}
    result = getattr(Guide(project, records, Rules(Config()).starts), lookup[0])(str(root / "a.py"), *lookup[1:])
    return result, records[str(root / "b.py")], project


@pytest.mark.parametrize("case", CASES)
def test_what_changes_a_look_up_is_seen_and_a_stranger_is_not(tmp_path, case):
    lookup, a, before, after = CASES[case]
    result, old, project = asked(tmp_path, lookup, a, before)

    def is_harmless(text):
        new = asked(tmp_path, lookup, a, text)[1]
        return keeps_the_graph(project, str(tmp_path / "b.py"), old, new, {}, project.lookups.footprint)

    assert asked(tmp_path, lookup, a, after)[0] != result
    assert is_harmless(f"import shlex\n{before}\ndef stranger(word): return polish(word)")
    assert not is_harmless(after)
