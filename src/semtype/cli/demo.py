"""`semtype demo`."""

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from semtype.cli.console import say, show, table_lines
from semtype.core.progress import report_progress

if TYPE_CHECKING:
    from semtype.workflows.demo import Demo, Finding

_EVENTS_SHOWN = 8


def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Keep the sample's files, corpus, model and report in this folder.",
        ),
    ] = None,
) -> None:
    """Run the whole chain on a small synthetic sample."""
    from semtype.workflows.demo import check_folder, keep_demo, run_demo

    if output:
        check_folder(output)
    # Bars vanish from a terminal, but lines of progress would stay among the results.
    with nullcontext() if sys.stderr.isatty() else report_progress(lambda task: None):
        result = run_demo()
        kept = keep_demo(result, output) if output else []

    folder = f"{shlex.quote(str(output))}/" if output else ""
    show("All of this data is synthetic.")
    for number, step in enumerate((_discovering, _detecting, _training), 1):
        heading, commands, header, rows = step(result)
        show("", f"{number}. {heading}", "")
        show(*(f"  semtype {command.format(folder)}" for command in commands))
        show("", *table_lines(header, rows))
    if not output:
        say("", "`semtype demo -o demo` keeps the sample's files, and a report with a map.")
    elif "report.html" in kept:
        say("", f"Wrote {len(kept)} files. Open {output / 'report.html'} for the map of step 1.")
    else:
        say("", f"Wrote {len(kept)} files. With the 'report' extra there is also a map.")


class _Step(NamedTuple):
    heading: str
    commands: list[str]  # {0} stands for the sample's folder
    header: list[str]
    rows: list[list[str]]


def _discovering(result: "Demo") -> _Step:
    found = result.discovered.summary
    largest = found.sort_by([("photos", "descending")])[:_EVENTS_SHOWN].to_pylist()
    return _Step(
        f"Find and type the events in {len(result.collection.photos):,} photos, with no training. "
        f"The largest of {len(found):,}:",
        ["discover {0}collection.tsv --summary events.csv --report events.html -o found.csv"],
        ["event", "type", "day", "photos", "people", "probability"],
        [
            [
                event["label"],
                event["type"] or "",
                f"{event['start']:%Y-%m-%d}" if event["start"] else "",
                str(event["photos"]),
                str(event["photographers"]),
                f"{event['probability']:.2f}",
            ]
            for event in largest
        ],
    )


def _detecting(result: "Demo") -> _Step:
    def row(name: str, finding: "Finding") -> list[str]:
        scores = finding.scores.events
        shares = scores.precision, scores.recall, scores.f
        return [name, f"{len(finding.events):,}", *(f"{share:.2f}" for share in shares)]

    return _Step(
        f"Search {len(result.collection.query.venues)} known venues and their schedule, "
        "and score both searches on whole events:",
        [
            "detect {0}collection.tsv --query {0}query.toml -o detected.csv",
            "score detected.csv {0}truth.csv",
        ],
        ["search", "events", "precision", "recall", "F"],
        [row("discover", result.discovered), row("detect", result.detected)],
    )


def _training(result: "Demo") -> _Step:
    evaluation, inputs = result.evaluation, "--photos {0}photos.tsv --corpus corpus.h5"
    table = evaluation.tables()[0]
    return _Step(
        f"Learn {len(evaluation.types)} types of your own from {evaluation.train_events:,} events "
        f"and a corpus of {len(result.corpus):,} photos, "
        f"and test on {evaluation.test_events:,} others:",
        [
            "index {0}corpus.tsv -o corpus.h5",
            f"evaluate {{0}}train.tsv {{0}}test.tsv {inputs}",
            f"train {{0}}train.tsv {inputs} -o model.h5",
            f"predict model.h5 {{0}}test.tsv {inputs} -o types.csv",
        ],
        table.header,
        table.rows,
    )
