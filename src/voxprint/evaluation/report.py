"""One HTML page about one or more evaluated systems, which needs no other file."""

import io
import itertools
import re
import warnings
from collections.abc import Sequence

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from voxprint.errors import VoxprintError
from voxprint.evaluation import figures, wording
from voxprint.evaluation.results import Evaluation, compare_with_first
from voxprint.files import PathLike, atomic_output


def write_report(path: PathLike, systems: Sequence[Evaluation], *, title: str = "Evaluation report") -> None:
    """Write the page. Systems on the same trials as the first are also compared with it."""
    page = render_report(systems, title=title)
    with atomic_output(path) as file:
        file.write(page.encode())


def render_report(systems: Sequence[Evaluation], *, title: str = "Evaluation report") -> str:
    if len({system.criteria for system in systems}) != 1:
        raise VoxprintError("a report needs one or more systems, all evaluated by the same criteria.")
    numbers = itertools.count()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("voxprint.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = wording.printable
    environment.filters["svg"] = lambda figure: _inline_svg(figure, salt=str(next(numbers)))
    return environment.get_template("report.html").render(
        title=title,
        systems=systems,
        differences=compare_with_first(systems),
        interval_methods=map(wording.interval_method, systems),
        figures=figures,
        wording=wording,
    )


def _inline_svg(figure: Figure, *, salt: str) -> Markup:
    """Matplotlib escapes the text. A fixed `salt` makes ids repeatable, and distinct between figures."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}), warnings.catch_warnings():
        # The browser draws the text, so a glyph that Matplotlib's fonts lack is no loss.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    size, drawing = text.getvalue().partition("<svg")[2].split(">", 1)
    (box,) = re.findall(r'viewBox="[^"]*"', size)
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)  # Every figure names its groups alike.
    return Markup(f'<svg role="img" {box}>{drawing}')
