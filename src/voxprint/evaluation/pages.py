"""HTML pages that need no other file, and that read on a phone and on paper.

A template extends `page.html`, and takes its tables and plots from the macros of `parts.html`.
"""

import itertools
import re
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from voxprint.evaluation.plotting import encode, line_style, take_legend
from voxprint.evaluation.wording import printable

# Plots are laid out for a phone. A wider screen enlarges the drawing, and the style sheet shrinks its text.
_PLOT_INCHES = 3.5
_STROKES = {"-": "solid", "--": "dashed", "-.": "double", ":": "dotted"}
_MARKERS = {"o": ("●", "○"), "s": ("■", "□"), "^": ("▲", "△"), "v": ("▼", "▽"), "D": ("◆", "◇")}


class Key(NamedTuple):
    """One entry of a legend, for the browser to draw."""

    label: str
    colour: str
    stroke: str = ""  # A CSS border style.
    marker: str = ""


class Drawing(NamedTuple):
    svg: Markup
    keys: list[Key]


def render_page(template: str, **context: Any) -> str:
    """Fill a template from the `templates` folder. Every value stays printable text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("voxprint.evaluation"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = itertools.count()
    environment.globals["draw"] = lambda figure, aspect: _draw(figure, aspect, salt=str(next(numbers)))
    environment.globals["system_key"] = lambda name, index: _key(name, Line2D([], [], **line_style(index)))
    return environment.get_template(template).render(**context)


def _draw(figure: Figure, aspect: float, *, salt: str) -> Drawing:
    """Resize the figure and separate it from its legend, which a browser wraps better.

    Matplotlib escapes the text. Each figure of a page needs its own `salt`, so that their ids differ.
    """
    keys = [_key(label, handle) for label, handle in take_legend(figure)]
    figure.set_size_inches(_PLOT_INCHES, _PLOT_INCHES * aspect)
    svg = encode(figure, "svg", salt=salt).decode()
    size, drawing = svg.partition("<svg")[2].split(">", 1)
    (box,) = re.findall(r'viewBox="[^"]*"', size)
    drawing = re.sub(r'<g id="[^"]*"', "<g", drawing)  # Every figure names its groups alike.
    return Drawing(Markup(f'<svg role="img" {box}>{drawing}'), keys)


def _key(label: str, handle: Artist) -> Key:
    if isinstance(handle, Patch):
        return Key(label, to_hex(handle.get_facecolor(), keep_alpha=True), marker="■")
    assert isinstance(handle, Line2D)
    colour = to_hex(to_rgba(handle.get_color(), handle.get_alpha()), keep_alpha=True)
    if stroke := _STROKES.get(str(handle.get_linestyle())):
        return Key(label, colour, stroke=stroke)
    filled, hollow = _MARKERS.get(str(handle.get_marker()), _MARKERS["o"])
    return Key(label, colour, marker=hollow if handle.get_markerfacecolor() == "none" else filled)
