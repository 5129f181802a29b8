"""Write docs/commands.md from the commands' own help: `python -m tools.write_commands_page`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from semtype.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_OPENING = """# Commands

`python -m tools.write_commands_page` writes this page from `--help`.

Results go to `-o` or standard output. Progress, summaries and errors go to standard error. The exit
status is 0, 1 for bad input or a failed service, and 2 for bad usage. An output gets its name only
once it is complete, and an output that is also an input is refused.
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


def page() -> str:
    """The page. Flags that most commands take stand once, at its end."""
    commands = list(_commands(get_command(app), None, "semtype"))
    records = [
        [record for p in command.params if (record := p.get_help_record(context))]
        for command, context in commands
    ]
    distinct = dict.fromkeys(record for own in records for record in own)
    shared = [r for r in distinct if sum(r in own for own in records) > 2 * len(commands) / 3]
    sections = [_OPENING]
    for (command, context), own in zip(commands, records, strict=True):
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        table = _table([record for record in own if record not in shared])
        sections.append(f"## {context.command_path}\n\n    {usage}\n\n{command.help}\n\n{table}\n")
    note = "Every command takes `--threads`, and those that read tables take the rest."
    return "\n".join([*sections, f"## Shared flags\n\n{note}\n\n{_table(shared)}\n"])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
