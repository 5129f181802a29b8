"""What `evaluate` and `tune` share: their inputs, and how their tables are delivered."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from semtype.cli.command import CorpusOption, Flags, JsonFlag, PhotosOption, ReportOption
from semtype.cli.console import say, say_readings, show, table_lines
from semtype.core.errors import require_extra
from semtype.core.outputs import check_outputs
from semtype.formats.options import ReadOptions

if TYPE_CHECKING:
    from semtype.classify.assess.results import Evaluation
    from semtype.classify.assess.tables import Table
    from semtype.classify.assess.tuning_results import Tuning
    from semtype.core.tables import Events
    from semtype.corpus.corpus import Corpus

_CAPTION_WIDTH = 80


@dataclass(frozen=True)
class StudyFlags:
    photos: PhotosOption = None
    corpus: CorpusOption = None
    as_json: JsonFlag = False
    report: ReportOption = None

    def check(self, inputs: list[Path | None], output: Path | None = None) -> None:
        """Refuse what could not be delivered, before any work."""
        check_outputs([output, self.report], [*inputs, *(self.photos or ()), self.corpus])
        if self.report:
            require_extra("report", "--report")

    def read(
        self, paths: list[Path | None], options: ReadOptions
    ) -> "tuple[list[Events], Corpus | None]":
        """The events of each file that was given, and the corpus."""
        from semtype.classify.presets import open_corpus
        from semtype.formats.events import read_events

        corpus = open_corpus(self.corpus)
        sets = [read_events(path, self.photos, options=options) for path in paths if path]
        say_readings(reading for events in sets for reading in events.readings)
        return sets, corpus

    def show(self, result: "Evaluation | Tuning", tables: "list[Table]") -> None:
        """Print the notes, then the tables or JSON."""
        say(*result.notes)
        if self.as_json:
            show(json.dumps(result.to_dict(), indent=2))
        else:
            show("\n\n".join("\n".join(_lines(table)) for table in tables))


def _lines(table: "Table") -> list[str]:
    caption = ["", *textwrap.wrap(table.caption, _CAPTION_WIDTH)] if table.caption else []
    return [table.title, "", *table_lines(table.header, table.rows), *caption]


Study = Annotated[StudyFlags, Flags(StudyFlags)]
