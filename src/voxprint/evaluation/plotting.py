"""What all plots share: colours, axes, legends and saving."""

import io
import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

from matplotlib import font_manager, rc_context, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len, chop_cells

from voxprint.evaluation.wording import printable

LegendEntry: TypeAlias = tuple[str, Artist]

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
DASHES = ("-", "--", "-.", ":")
GREY = "#6b7280"
FONT_SIZE = 9  # Points.
# A legend's measures, in inches.
_KEY_WIDTH, _CHARACTER_WIDTH, _LINE_HEIGHT = 0.7, 0.08, 0.2


def line_style(index: int) -> dict[str, Any]:
    """The colour and dashes of the system at `index`."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index // len(COLOURS) % len(DASHES)]}


def new_plot(xlabel: str, ylabel: str, *, size: tuple[float, float] = (5.6, 4.4)) -> tuple[Figure, Axes]:
    """An empty plot; `size` is in inches."""
    figure = Figure(figsize=size, dpi=150, layout="constrained")
    axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.grid(color="#e5e7eb", linewidth=0.7)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelsize=FONT_SIZE)
    return figure, axes


def add_legend(figure: Figure, entries: Sequence[LegendEntry], *, columns: int = 2) -> None:
    """Put the entries under the plot, which keeps its size.

    A long label is wrapped and never shortened, since names may differ anywhere.
    """
    labels = [printable(label) for label, _ in entries]
    width, height = figure.get_size_inches()
    widest = _KEY_WIDTH + _CHARACTER_WIDTH * max(map(cell_len, labels))
    columns = max(1, min(columns, int(width / widest)))
    wrapped = [chop_cells(label, int((width - _KEY_WIDTH) / _CHARACTER_WIDTH)) for label in labels]
    rows = math.ceil(sum(map(len, wrapped)) / columns)
    figure.set_size_inches(width, height + _LINE_HEIGHT * rows)
    # Labels are set afterwards: Matplotlib would drop one that starts with _ and parse one with $.
    legend = figure.legend(
        [artist for _, artist in entries],
        ["x"] * len(labels),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=FONT_SIZE,
    )
    for text, label, lines in zip(legend.get_texts(), labels, wrapped, strict=True):
        text.set(text="\n".join(lines), label=label, **literal_text(label))


def take_legend(figure: Figure) -> list[LegendEntry]:
    """Remove the legend that `add_legend` made, and return its entries with their labels unwrapped."""
    entries = []
    for legend in list(figure.legends):
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True):
            assert handle is not None
            entries.append((str(text.get_label()), handle))
        legend.remove()
    return entries


def encode(figure: Figure, format: str, *, salt: str = "voxprint") -> bytes:
    """A PNG or SVG file, the same bytes for the same figure. `salt` decides the ids in an SVG."""
    data = io.BytesIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    # An SVG leaves its text for the viewer to draw, so a glyph that Matplotlib's fonts lack is no loss.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not")
        figure.savefig(data, format=format, dpi=110, metadata=metadata)
    return data.getvalue()


def literal_text(text: str) -> dict[str, Any]:
    """The text properties that draw a user's `text` as it is, in installed fonts that have its glyphs."""
    fallbacks = dict.fromkeys(filter(None, map(_family_with_glyph, text)))
    return {"parse_math": False, "usetex": False, "fontfamily": [*rcParams["font.family"], *fallbacks]}


@cache
def _family_with_glyph(character: str) -> str | None:
    """None if the default font has the glyph, or no font has."""

    def has_glyph(path: str) -> bool:
        return font_manager.get_font(path).get_char_index(ord(character)) != 0

    if has_glyph(font_manager.findfont(font_manager.FontProperties())):
        return None
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name)
    # Last Resort has a placeholder for every character.
    return next((f.name for f in fonts if "Last Resort" not in f.name and has_glyph(f.fname)), None)
