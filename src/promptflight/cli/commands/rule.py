"""`promptflight rule`."""

import click

from promptflight.cli.options import format_option, standard_output


@click.command("rule")
@click.argument("name", required=False)
@format_option()
def command(name: str | None, output_format: str) -> None:
    """Explain a rule, with examples, or list the rules."""
    from dataclasses import asdict

    from promptflight.config import known_rule
    from promptflight.output.documents import write_json
    from promptflight.output.rule_page import read_rule, write_rule, write_rule_list
    from promptflight.rule_files import rule_names

    terminal = standard_output()
    if name is None:
        pages = list(map(read_rule, rule_names()))
        if output_format == "json":
            write_json({"rules": [{"name": page.name, "summary": page.summary} for page in pages]}, terminal)
        else:
            write_rule_list(pages, terminal)
    elif output_format == "json":
        write_json(asdict(read_rule(known_rule(name))), terminal)
    else:
        write_rule(read_rule(known_rule(name)), terminal)
