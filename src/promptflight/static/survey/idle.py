"""Tells the statements that make no difference to an evaluation, such as a log line or a guard on other state.

A statement is *idle* if it is in no slice of its function, changes nothing, and its block was only skimmed
(`source/bodies.py`).
"""

import ast
from collections.abc import Iterator, Set
from itertools import zip_longest

from promptflight.static.evaluator.slicing import in_any_slice
from promptflight.static.rules import Patterns
from promptflight.static.source.bodies import DOCSTRING, key_of_block, key_of_name
from promptflight.static.source.comments import code_in
from promptflight.static.source.lookups import EVERY_KEY
from promptflight.static.source.parts import BODY, FilePart, Outline, has_its_own_lines
from promptflight.static.source.statement_facts import Fact, FunctionFacts, names_in
from promptflight.static.source.syntax import COMPOUND, DEFINITIONS, FUNCTIONS, Function, first_line, parse_quietly

_KINDS = (ast.If, ast.Raise, ast.Assert, ast.Expr, ast.Pass)


def keys_against(outline: Outline, part: FilePart, lines: Set[int], carrier_names: Patterns) -> set[str] | None:
    """The keys that would show these lines to have been looked at. None unless they are otherwise idle statements."""
    if not part.keys[0].endswith(BODY) or (function := _function(outline, part)) is None:
        return None
    holders = dict(_statements_on(function, lines, outline))
    if not lines <= {line for node in holders for line in _lines_of(node)}:
        return None
    facts, nodes = FunctionFacts(function), {inner for node in holders for inner in ast.walk(node)}
    own, others = ([fact for fact in facts.facts if (fact.node in nodes) is is_own] for is_own in (True, False))
    if any(map(_has_an_effect, own)) or not in_any_slice(facts, others, carrier_names).isdisjoint(holders):
        return None
    names = names_in(own) - names_in(others)
    blocks = {key_of_block(part.keys[0], holder) for holder in holders.values()}
    if function.body[0] in holders:
        blocks.add(key_of_name(part.keys[0], DOCSTRING))
    return blocks | {key_of_name(part.keys[0], name) for name in (*names, EVERY_KEY) if names}


def _function(outline: Outline, part: FilePart) -> Function | None:
    statements = parse_quietly("\n".join(outline.lines)).body
    members = (member for node in statements if isinstance(node, ast.ClassDef) for member in node.body)
    functions = (node for node in (*statements, *members) if isinstance(node, FUNCTIONS))
    return next((node for node in functions if node.lineno < part.first <= (node.end_lineno or 0)), None)


def _statements_on(holder: ast.AST, lines: Set[int], outline: Outline) -> Iterator[tuple[ast.stmt, ast.AST]]:
    """The outermost that have no code on other lines, each with its holder. To be last moves the holder's end."""
    for field in COMPOUND.get(type(holder), ()):
        for node, following in zip_longest(block := getattr(holder, field), block[1:]):
            if not isinstance(node, ast.stmt) or node.lineno not in lines:
                yield from () if isinstance(node, DEFINITIONS) else _statements_on(node, lines, outline)
            elif following and _stands_alone(node, following, outline):
                own = code_in(outline.lines[node.lineno - 1 : node.end_lineno], node.lineno)
                yield from [(node, holder)] * (own.keys() <= lines)


def _stands_alone(node: ast.stmt, following: ast.stmt, outline: Outline) -> bool:
    """Decorators count as lines of a holder's heading, unless a statement stands ahead of them."""
    return first_line(following) == following.lineno and all(
        has_its_own_lines([each], outline.lines) for each in (node, following)
    )


def _lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or 0) + 1)


def _has_an_effect(fact: Fact) -> bool:
    effects = fact.writes, fact.changes, fact.lends, fact.keywords, fact.own_call, fact.yields
    return any(effects) or not isinstance(fact.node, _KINDS)
