"""`semtype demo`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from semtype.cli.console import say, show, table_lines

if TYPE_CHECKING:
    from semtype.workflows.demo import Demo, Finding

_COMMANDS = (
    "semtype index {0}corpus.tsv -o corpus.h5",
    "semtype evaluate {0}train.tsv {0}test.tsv --photos {0}photos.tsv --corpus corpus.h5",
    "semtype train {0}train.tsv --photos {0}photos.tsv --corpus corpus.h5 -o model.h5",
    "semtype predict model.h5 {0}test.tsv --photos {0}photos.tsv --corpus corpus.h5 -o types.csv",
    "semtype discover {0}collection.tsv --model model.h5 --corpus corpus.h5 --summary events.csv"
    " -o found.csv",
    "semtype detect {0}collection.tsv --query {0}query.toml -o found.csv",
    "semtype score found.csv {0}truth.csv",
)
_EVENTS_SHOWN = 6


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
    result = run_demo()
    kept = keep_demo(result, output) if output else []
    show("All of this data is synthetic.", *_typing_lines(result), *_finding_lines(result))

    folder = f"{shlex.quote(str(output))}/" if output else ""
    show("", "The same steps, to run on your own files:", "")
    show(*(f"  {command.format(folder)}" for command in _COMMANDS))
    if not output:
        say("", "`semtype demo -o demo` keeps the sample's files, and a report with a map.")
    elif "report.html" in kept:
        say("", f"Wrote {len(kept)} files. Open {output / 'report.html'} to see the events.")
    else:
        say("", f"Wrote {len(kept)} files. With the 'report' extra there is also a map.")


def _typing_lines(result: "Demo") -> list[str]:
    evaluation, corpus = result.evaluation, result.corpus
    _, header, rows = evaluation.tables()[0]
    return [
        "",
        f"1. index: kept {len(corpus):,} of {corpus.cleaning.rows:,} geotagged photos, "
        f"with {corpus.tag_count:,} distinct tags.",
        "",
        f"2. train on {evaluation.train_events:,} events of {len(evaluation.types)} types, "
        f"and evaluate on {evaluation.test_events:,} others:",
        "",
        *table_lines(header, rows),
    ]


def _finding_lines(result: "Demo") -> list[str]:
    found = result.discovered.summary
    largest = found.sort_by([("photos", "descending")])[:_EVENTS_SHOWN].to_pylist()
    events = [
        [
            event["label"] or "",
            f"{event['start']:%Y-%m-%d %H:%M}" if event["start"] else "",
            str(event["photos"]),
            str(event["photographers"]),
            event["type"] or "",
            f"{event['confidence']:.2f}",
        ]
        for event in largest
    ]
    scores = [_scores("discover", result.discovered), _scores("detect", result.detected)]
    return [
        "",
        f"3. discover events among {len(result.collection.photos):,} new photos, and type them. "
        f"The largest of {len(found):,}:",
        "",
        *table_lines(["label", "start", "photos", "people", "type", "confidence"], events),
        "",
        f"4. detect the events at a query's {len(result.collection.query.venues)} venues, "
        "and score both searches on the photos they return:",
        "",
        *table_lines(["", "events", "precision", "recall", "F"], scores),
    ]


def _scores(name: str, finding: "Finding") -> list[str]:
    scores = finding.scores.clustering
    shares = scores.precision, scores.recall, scores.f
    return [name, f"{len(finding.events):,}", *(f"{share:.2f}" for share in shares)]
