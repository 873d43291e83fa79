"""Judges, mostly from its text and without parsing it, whether a function may add something to a prompt."""

import ast
import re
from functools import cached_property

from promptflight.static.rules import Rules, matches
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.statement_facts import FactsOf
from promptflight.static.values.types import FunctionNode

LARGE_PROJECT = 1_000_000
"""Bytes of Python. In a smaller project every function is given a try."""
_FEW_LINES = 8
_CALLED = re.compile(r"\b(\w++)\(")
_MAKES_TEXT = re.compile(r"""(?:f|= |return )["']{3}|\b(?:strftime|isoformat|read_text|open|join|format|render)\(""")


class Promise:
    def __init__(self, project: Project, rules: Rules, facts_of: FactsOf) -> None:
        self._project, self._rules, self._facts_of = project, rules, facts_of
        self._verdicts: dict[FunctionNode, bool] = {}
        self._has_code: dict[PythonFile, bytes] = {}
        """A flag for each line."""

    @cached_property
    def _is_large(self) -> bool:
        return sum(len(file.data) for file in self._project.python_files) > LARGE_PROJECT

    def is_shown_by(self, node: FunctionNode, file: PythonFile) -> bool:
        if node not in self._verdicts:
            self._verdicts[node] = isinstance(node, ast.Lambda) or not self._is_large or self._judge(node, file)
        return self._verdicts[node]

    def _judge(self, node: ast.FunctionDef | ast.AsyncFunctionDef, file: PythonFile) -> bool:
        returns = ast.unparse(node.returns) if node.returns else ""
        names = self._rules.parameters.wordsmiths
        if matches(names, node.name.lower()) or matches(names, returns.lower()) or returns in ("str", "str | None"):
            return True
        if file not in self._has_code:
            self._has_code[file] = bytes(bool(line.strip()) for line in file.code.split(b"\n"))
        if self._has_code[file].count(True, node.lineno, node.end_lineno) < _FEW_LINES:
            return True
        text = "\n".join(file.lines[node.lineno : node.end_lineno])
        if _MAKES_TEXT.search(text):
            return True
        return not self._rules.source_names.isdisjoint(_CALLED.findall(text)) and self.may_return_a_source(node)

    def may_return_a_source(self, node: FunctionNode) -> bool:
        """Whether a `return` reads a clock, a random value or what has no fixed order."""
        if isinstance(node, ast.Lambda):
            return False
        facts = self._facts_of(node)
        returns = [fact for fact in facts.facts if isinstance(fact.node, ast.Return)]
        feeding = [each for fact in returns for name in fact.reads for each in facts.affecting.get(name, ())]
        return any(not self._rules.source_names.isdisjoint(fact.calls) for fact in (*returns, *feeding))
