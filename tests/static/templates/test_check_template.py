import subprocess
import sys
import uuid
from dataclasses import dataclass
from datetime import date, datetime

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from template_support import RULES

import promptflight
from promptflight import Config, InputError
from promptflight.static.templates.given import read_template


def verdicts(text, variables=None, model="gpt-4.1", **config):
    report = promptflight.check_template(text, model=model, variables=variables, config=Config(**config))
    return [(str(each.severity), each.rule) for each in report.findings]


def text_of(template, variables):
    return "".join(block.text for block in read_template(template, "gpt-4.1", variables, Config())[0].blocks)


WARNED = [("warning", "volatile-prefix")]


@pytest.mark.parametrize(
    "slot", ["{{ now }}", "{now}", "{now:%H:%M}", "{{#now}}{{.}}{{/now}}", "$now", "{{ user.name }}"]
)
def test_each_syntax_is_told_apart(slot):
    assert verdicts(f"{slot}\n{RULES}") == WARNED
    assert verdicts(f"{RULES}\n{slot}") == []


def test_it_warns_for_a_model_that_needs_markers():
    assert WARNED[0] in verdicts("{{ now }}\n" + RULES, model="claude-sonnet-4-6")


@dataclass
class Visit:
    opened: datetime


@pytest.mark.parametrize(
    ("slot", "value", "expected"),
    [
        ("{{ a }}", datetime(2026, 1, 1), WARNED),
        ("{a}", uuid.UUID(int=1), WARNED),
        ("{{ a.opened }}", Visit(datetime(2026, 1, 1)), WARNED),
        ("{{ a.strftime('%Y') }}", datetime(2026, 1, 1), []),
        ("{a}", date(2026, 1, 1), [("note", "volatile-prefix")]),
        ("{{ a }}", "Acme", []),
        ("{{ a | join }}", {"x", "y"}, [("warning", "unstable-order")]),
    ],
)
def test_a_value_is_evidence_by_its_type(slot, value, expected):
    assert verdicts(f"{slot}\n{RULES}", {"a": value}) == expected


@pytest.mark.parametrize("slot", ["{documents}", "{% for d in documents %}{{ d }}{% endfor %}"])
def test_an_example_gives_the_size_and_is_no_fixed_text(slot):
    values = {"documents": [RULES] * 3}
    assert verdicts("Be brief.\n" + slot, values) == []
    assert verdicts(slot + RULES, values) == WARNED
    assert verdicts(slot + RULES, values, slots={"documents": {"rate": "deployment"}}) == []
    assert ("error", "price-tier") in verdicts(slot, {"documents": ["word " * 100] * 4_000}, "gpt-5.6-terra")


def test_the_count_is_that_of_the_rendered_text():
    report = promptflight.check_template("Hi {{ a }}. " + RULES, "gpt-4.1", {"a": "Ann"})
    count = promptflight.count([{"role": "system", "content": "Hi Ann. " + RULES}], model="gpt-4.1")
    assert report.estimate.tokens == count.tokens
    assert report.ok


@pytest.mark.parametrize(
    "text", ["SECRET\n{% if a %}", "SECRET {{ a ", "SECRET {a", "{{#a}}SECRET", "{{ a 'SECRET' }}{% x %}", 5]
)
def test_bad_input_is_refused_without_quoting_it(text):
    with pytest.raises(InputError) as caught:
        promptflight.check_template(text, "gpt-4.1")
    assert "SECRET" not in str(caught.value)


def test_no_file_is_read_and_nothing_is_run(tmp_path):
    (tmp_path / "a.j2").write_text(RULES)
    pages = iter("ab")
    text = f"{{% include '{tmp_path}/a.j2' %}}{{{{ pages | list }}}}{{{{ open('{tmp_path}/a.j2').read() }}}}"
    estimate = promptflight.check_template(text, "gpt-4.1", {"pages": pages}).estimate
    assert estimate.tokens < 50
    assert any("messages[0]" in reason for reason in estimate.unknown)
    assert list(pages) == ["a", "b"]


def test_jinja_is_imported_only_for_jinja():
    code = "import sys, promptflight; promptflight.check_template('{a}', 'gpt-4.1'); print('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


VALUES = {
    "a": "One two",
    "n": 3,
    "xs": ["b", "a"],
    "nil": [],
    "rows": [{"k": 2, "v": "x"}, {"k": 1, "v": "y"}],
    "d": {"z": 1, "y": 2},
}
EXPRESSIONS = [
    *(
        "a",
        "n + 1",
        "a | upper",
        "a ~ n",
        "xs | sort | join('-')",
        "xs | length",
        "xs | first",
        "xs[-1]",
        "a[:3]",
    ),
    *(
        "d.nothing | default('m')",
        "rows | map(attribute='v') | join",
        "rows | selectattr('k', 'gt', 1) | list | length",
    ),
    *(
        "d | tojson",
        "'y' if n > 2 else 'n'",
        "'y' if nil",
        "a | replace('o', '0') | trim",
        "n is odd",
        "d.nothing is defined",
    ),
    *(
        "rows | sort(attribute='k') | map(attribute='v') | join",
        "d | dictsort | first | first",
        "'%s!' | format(a)",
        "d.z",
    ),
    *(
        "a | truncate(4, leeway=0)",
        "nil or a",
        "xs | reverse | join",
        "m(n)",
        "d.nothing",
        "a | indent(2, true)",
    ),
]
PIECES = st.recursive(
    st.sampled_from(
        ["w", " ", "\n", "{# c #}", *(f"{{{{ {each} }}}}" for each in EXPRESSIONS), "{{- a -}}", "{% set a = 'S' %}"]
    ),
    lambda inner: st.builds(
        lambda shape, parts: shape.replace("@", "".join(parts)),
        st.sampled_from(
            [
                "@",
                "{% if n > 2 %}@{% else %}no{% endif %}",
                "{%- if nil %}no{% elif a -%} @{% endif %}",
                "{% for item in xs %}{{ loop.index }}@{{ ',' if not loop.last }}{% endfor %}",
                "{% for k, v in d.items() if v > 1 %}{{ k }}@{% endfor %}",
                "{% for item in nil %}no{% else %}else{% endfor %}",
                "{% with n = 4 %}@{% endwith %}",
                "{% set b %}@{% endset %}{{ b }}",
                "{% filter upper %}@{% endfilter %}",
            ]
        ),
        st.lists(inner, max_size=4),
    ),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(PIECES, max_size=5))
def test_known_values_give_what_jinja_renders(pieces):
    template = "{% macro m(x, y=2) %}<{{ x }}{{ y }}>{% endmacro %}{{ a }}" + "".join(pieces)
    assert text_of(template, VALUES) == jinja2.Template(template).render(VALUES)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{#rows}}\n{{v}}{{n}},\n{{/rows}}\n", "x3,\ny3,\n"),
        ("{{^nil}}a{{/nil}}{{^xs}}b{{/xs}}{{#xs}}{{.}}{{/xs}}{{! c }}", "aba"),
        ("{{!c}}{{=<% %>=}}<% d.z %>{{a}}", "1{{a}}"),
        ("{{#each d as |v k|}}{{k}}{{v}}{{#unless @last}},{{/unless}}{{/each}}", "z1,y2"),
        ("{{#if nil}}a{{else if n}}b{{else}}c{{/if}} {{~#with d}}{{y}}{{../n}}{{/with~}} .", "b23."),
        ('{{#*inline "p"}}<{{k}}>{{/inline}}{{> p k=n}}{{!-- }} --}}', "<3>"),
    ],
)
def test_mustache_and_handlebars(template, expected):
    assert text_of(template, VALUES) == expected


SCRAPS = [
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "#}",
    "{",
    "}",
    "#",
    "/",
    ">",
    "(",
    ")",
    "|",
    " ",
    "\n",
    "a",
    "now",
    ".",
    "'",
    '"',
    "=",
    "if ",
    "else",
]
SCRAPS += [
    "for a in ",
    "endfor",
    "endif",
    "each ",
    "break",
    "[0]",
    "~",
    "^",
    "&",
    "!",
    ":",
    "0",
    "xs",
    "join",
    "sort",
    "role ",
    "as ",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(SCRAPS), max_size=14).map("".join))
def test_any_text_gives_a_report_or_a_clear_error(scraps):
    for text in (scraps, f"{{{{ {scraps} }}}}{{% raw %}}{{% endraw %}}", f"{{{{!}}}}{{{{{scraps}}}}}"):
        try:
            assert promptflight.check_template(text, "gpt-4.1", VALUES).estimate.tokens >= 0
        except InputError as error:
            assert "template" in str(error)
