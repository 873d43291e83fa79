"""Tells which files are prompt templates, and in which syntax. Most are decided by their path, unread."""

import re
from enum import Enum, auto
from pathlib import Path

from promptflight.static.rules import Patterns, matches
from promptflight.static.source.python_file import PYTHON_SUFFIXES
from promptflight.static.templates.rules import Syntax, template_rules

_JINJA = re.compile(r"\{%[-+]?\s*[a-z]|\{#[-+]?\s[^#]{0,400}#\}")
_MUSTACHE = re.compile(r"""\{\{~?\s*(?:[#^>!]|&\s*\w|role\s+["'])""")
_DOUBLE = re.compile(r"(?<![${])\{\{[-{]?\s*[^\W\d][\w.]*\s*(?:[|(\[~][^{}\n]{0,200})?-?\}\}")
FORMAT_FIELD = r"[^\W\d][\w.\[\]]*(?:![rsa])?(?::(?! )[^{}\n]{0,40})?"
"""What stands between the braces of a format string's slot."""
_SINGLE = re.compile(r"(?<![${])\{" + FORMAT_FIELD + r"\}")
_PROMPT_KEY = re.compile(r"(?:prompts?|_template|_message|instructions?|backstory)\W{0,2}[ ]?[:=\]]|role\W{1,5}system")
_QUOTED_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
DOLLAR = re.compile(r"\$\{([^\W\d]\w*)\}|(?<!\w)\$([a-z_]\w+)")
HOME_MADE = re.compile(r"([<\[%]([A-Za-z]+_\w*(?i:time|date|now)\w*)[>\]%])")
"""A placeholder for the time, in brackets of a project's own."""
_REFERENCE = re.compile(
    r"""\{%[-+]?\s*(?:include|extends|import|from)\b([^%]{0,400})%\}|\{\{~?#?\s*>\s*["']?([^\s"'}~]+)"""
)


class Likelihood(Enum):
    """What a file's path says."""

    NEVER = auto()
    BY_CONTENT = auto()
    """It is a prompt if it reads like one."""
    LIKELY = auto()
    CERTAIN = auto()


def is_called(patterns: Patterns, *names: str) -> bool:
    return any(matches(patterns, name.lower()) for name in names)


def standing_of(path: Path, root: Path, is_asked_for: bool = False) -> Likelihood:
    known, suffix = template_rules().files, path.suffix.lower()
    is_template = suffix in known.templates or suffix in known.any_syntax
    is_listed = is_template or suffix in known.documents or suffix in known.texts or suffix in known.data
    if suffix in PYTHON_SUFFIXES or not (is_listed or is_asked_for):
        return Likelihood.NEVER
    if suffix in known.documents:
        return Likelihood.CERTAIN
    output = Path(path.stem) if is_template else path
    folders = path.parts[len(root.parts) : -1] if path.is_relative_to(root) else path.parts[-2:-1]
    if output.suffix.lower() in known.other_outputs or is_called(known.never_names, output.name):
        return Likelihood.NEVER
    if is_asked_for and is_template:
        return Likelihood.CERTAIN
    says_prompt = is_called(known.prompt_paths, output.stem.lstrip("_"), *folders[-3:])
    if any(is_called(known.never_folders, name) and not is_called(known.prompt_paths, name) for name in folders):
        return Likelihood.NEVER
    if not is_template and is_called(known.documentation_folders, *folders):
        return Likelihood.NEVER
    if is_asked_for and suffix not in known.data:
        return Likelihood.CERTAIN
    return Likelihood.LIKELY if says_prompt or is_asked_for else Likelihood.BY_CONTENT


def syntax_of_suffix(path: Path) -> Syntax | None:
    known = template_rules().files
    return (known.documents | known.templates).get(path.suffix.lower())


def syntax_of_text(text: str) -> Syntax | None:
    """None if it has no slot in braces. In a format string, doubled braces stand for plain ones."""
    if "{" not in text:
        return None
    if _JINJA.search(text):
        return "jinja2"
    if _MUSTACHE.search(text):
        return "mustache"
    if len(_SINGLE.findall(text)) > (doubles := len(_DOUBLE.findall(text))):
        return "f-string"
    return "jinja2" if doubles else None


def reads_like_prompt(text: str, path: Path, standing: Likelihood) -> bool:
    known = template_rules().files
    if standing is Likelihood.CERTAIN:
        return True
    if path.suffix.lower() in known.data:
        return standing is Likelihood.LIKELY or bool(
            _PROMPT_KEY.search(text) and (syntax_of_text(text) or HOME_MADE.search(text))
        )
    is_template = syntax_of_suffix(path) is not None or path.suffix.lower() in known.any_syntax
    if standing is Likelihood.BY_CONTENT:
        # A page about prompts quotes one further down. A prompt starts as one.
        opening = text[:4_000] if is_template else text.lstrip("\n#- ")[:200].partition("```")[0]
        if not re.search(known.prompt_words, opening):
            return False
    prose = _QUOTED_CODE.sub("", text) if path.suffix.lower() == ".md" else text
    has_slot = bool(is_template or syntax_of_text(prose) or DOLLAR.search(prose) or HOME_MADE.search(prose))
    return has_slot and not re.search(known.markup, text[:4_000])


def references(text: str) -> set[str]:
    """The names of the templates that `text` includes, imports or extends."""
    found = _REFERENCE.findall(text) if "{" in text else []
    return {
        name for quoted, bare in found for name in ([bare] if bare else re.findall(r"""["']([^"']+)["']""", quoted))
    }
