"""The output folder: score files, tables, pictures, and one page in Markdown and in HTML."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from voxprint.corpus import write_scores
from voxprint.errors import VoxprintError
from voxprint.evaluation.experiments.outcomes import Outcome
from voxprint.evaluation.experiments.tables import Table, literal
from voxprint.evaluation.pages import render_page
from voxprint.files import atomic_output


@dataclass(frozen=True)
class Picture:
    title: str
    note: str
    figure: Figure
    format: str
    data: bytes  # of the figure's own file

    @property
    def aspect(self) -> float:
        """Height over width on the page, which stacked panels need more of."""
        return max(0.85, 0.4 * len(self.figure.axes))


@dataclass
class Findings:
    """`parts` and `sheets` are keyed by file name, less its ending. Sheets are not shown on the page."""

    title: str
    notes: list[str]
    shared_speakers: dict[str, list[str]]  # by protocol
    computed: int  # how many systems were trained and scored, the rest being in the cache
    protocols: dict[str, str] = field(default_factory=dict)  # each one's trial counts
    parts: dict[str, Table | Picture] = field(default_factory=dict)
    sheets: dict[str, Table] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, Table]:
        return {name: part for name, part in self.parts.items() if isinstance(part, Table)} | self.sheets

    def to_dict(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "computed": self.computed,
            "shared_speakers": self.shared_speakers,
            "tables": {name: table.records for name, table in self.tables.items()},
            "pictures": [f"{name}.{p.format}" for name, p in self.parts.items() if isinstance(p, Picture)],
        }

    def markdown(self, *, pictures: bool = True) -> str:
        blocks = [f"# {literal(self.title)}", *map(literal, self.notes)]
        if pictures:
            blocks += [f"[{name}](report.{name}.html): {counts}." for name, counts in self.protocols.items()]
        for name, part in self.parts.items():
            if isinstance(part, Table):
                blocks.append(part.markdown())
            elif pictures:
                blocks.append(f"## {literal(part.title)}\n\n![{name}]({name}.{part.format})")
        return "\n\n".join(blocks)

    @cached_property
    def page(self) -> str:
        """In HTML. It is made once, as drawing uses the figures up."""
        return render_page("experiment.html", title=self.title, findings=self)

    def save(self, folder: Path) -> None:
        files = {f"{name}.csv": table.csv().encode() for name, table in self.tables.items()}
        files |= {f"{name}.{p.format}": p.data for name, p in self.parts.items() if isinstance(p, Picture)}
        files |= {"results.md": f"{self.markdown()}\n".encode(), "report.html": self.page.encode()}
        for name, data in files.items():
            with atomic_output(folder / name) as file:
                file.write(data)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise VoxprintError(f"{folder}: cannot be made ({error.strerror}). Name another folder.") from error


def save_scores(folder: Path, outcomes: Sequence[Outcome]) -> None:
    """A file for each system, named after it."""
    make_folder(folder)
    taken = set()
    for outcome in outcomes:
        name = re.sub(r"[^a-z0-9.=]+", "-", outcome.name.lower()).strip("-.")[:120] or "system"
        while name in taken:
            name += "_"
        taken.add(name)
        write_scores(folder / f"{name}.txt", outcome.job.data.protocol.trials, outcome.scores)
