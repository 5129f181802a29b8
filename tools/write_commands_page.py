"""Write docs/commands.md from the commands' own help: `python -m tools.write_commands_page`."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from semtype.cli.app import build_app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_OPENING = """# Commands

`python -m tools.write_commands_page` writes this page from `--help`.

Results go to `-o` or standard output. Progress, summaries and errors go to standard error. The exit
status is 0, 1 for bad input or a failed service, and 2 for bad usage. An output gets its name only
once it is complete, and an output that is also an input is refused. If a pipe's reader leaves, as
`head` does, the command still writes its other outputs.
"""


def _commands(command: Any, parent: Any, name: str) -> Iterator[tuple[Any, Any]]:
    context = command.context_class(command, parent, name)
    if hasattr(command, "commands"):
        for child_name, child in command.commands.items():
            yield from _commands(child, context, child_name)
    else:
        yield command, context


def _table(records: list[tuple[str, str]]) -> str:
    def cell(text: str) -> str:
        return " ".join(text.split()).replace("|", "\\|")

    rows = [
        f"| `{cell(name)}` | {cell(meaning).replace('<', '&lt;')} |" for name, meaning in records
    ]
    return "\n".join(["| argument | meaning |", "| --- | --- |", *rows])


def _records(command: Any, context: Any) -> list[tuple[str, str]]:
    """Each argument's name and meaning, without the Python type that Typer adds."""
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    return [(re.sub(r"^([A-Z]\S*) <.*>$", r"\1", name), meaning) for name, meaning in records]


def page() -> str:
    """The page. A flag that several commands take is described once, at its end."""
    commands = list(_commands(get_command(build_app()), None, "semtype"))
    records = [_records(*command) for command in commands]
    uses = Counter(record for own in records for record in own if record[0].startswith("-"))
    shared = [record for record, count in uses.items() if count > 1]
    general = [record for record in shared if uses[record] > 2 * len(commands) / 3]
    common = [record for record in shared if record not in general]
    sections = [_OPENING]
    for (command, context), own in zip(commands, records, strict=True):
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        sections.append(f"## {context.command_path}\n\n    {usage}\n\n{command.help}\n")
        if alone := [record for record in own if record not in shared]:
            sections.append(f"{_table(alone)}\n")
        flags = [re.findall(r"--\S+", r[0])[0] for r in own if r in common]
        if flags:
            listed = ", ".join(f"`{flag}`" for flag in flags)
            line = f"It also takes the [shared flags](#shared-flags) {listed}.\n"
            sections.append(textwrap.fill(line, 100, break_on_hyphens=False) + "\n")
    return "\n".join(
        [
            *sections,
            f"## Shared flags\n\n{_table(common)}\n",
            "Every command takes `--threads`, and those that read tables take all of these:\n",
            f"{_table(general)}\n",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
