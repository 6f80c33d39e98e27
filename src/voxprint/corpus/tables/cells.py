"""Lines -> cells.

A CSV parser is no use here: it takes neither runs of blanks as one separator nor the
unbalanced quotes of Common Voice, and it loses the line numbers.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from voxprint.audio import AUDIO_SUFFIXES
from voxprint.corpus.tables import pl

BLANKS = " "
SEPARATORS = ("\t", ";", ",", BLANKS)  # the first that fits is taken
AUDIO_SUFFIX = rf"\.(?i:{'|'.join(sorted(suffix[1:] for suffix in AUDIO_SUFFIXES))})"
AUDIO_ENDING = rf"{AUDIO_SUFFIX}(?:#[^\s,;]+)?"

_QUOTED = r'"(?:[^"\t]|"")*"'


@dataclass(frozen=True)
class Layout:
    separator: str
    roles: tuple[str | None, ...]  # one a column; None where it is not used
    needed: tuple[str, ...]  # the roles whose cells must not be empty
    titles: tuple[str, ...] = ()  # the header's cells, if there is one
    header: str = ""  # its whole text
    header_line: int = 0


def split(lines: pl.Series, separator: str) -> pl.Series:
    """Each line's cells, to be passed through `clean`. A quote counts only around a whole cell."""
    # Most files need only the plain split at the end, which is many times faster.
    if separator == BLANKS:
        lines = lines.str.strip_chars()
        if lines.str.contains(r'"|[^\S ]|  ').any():
            return lines.str.extract_all(rf"{_QUOTED}(?:\s|$)|\S+")
    elif lines.str.contains('"', literal=True).any():
        cells = (lines + separator).str.extract_all(rf" *{_QUOTED} *{separator}|[^{separator}]*{separator}")
        return cells.list.eval(pl.element().str.strip_suffix(separator))
    return lines.str.split(separator)


def clean(cells: pl.Series) -> pl.Series:
    """Without padding, quotes, or the apostrophe that keeps a formula text. Empty cells become null."""
    cells = cells.str.strip_chars()
    if cells.str.starts_with('"').any():
        cell = pl.first()
        inner = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        unquoted = pl.when(cell.str.contains(f"^{_QUOTED}$")).then(inner.str.strip_chars()).otherwise(cell)
        cells = cells.to_frame().select(unquoted).to_series()
    if cells.str.starts_with("'").any():
        cells = cells.str.replace(r"^'('*[=+@-])", "$1")
    empty = cells == ""
    return cells.set(empty, None) if empty.any() else cells


def to_columns(block: pl.DataFrame, layout: Layout, further: Iterable[int] = ()) -> pl.DataFrame:
    """Add a column for each role and `further` place, and `surplus`: whether a line has too many cells."""
    cells = split(block["text"], layout.separator)
    width = len(layout.roles)
    surplus = cells.list.len() > width
    if surplus.any():
        if layout.separator == BLANKS:
            cells = _with_spaced_paths(block["text"], layout).zip_with(surplus, cells)
        elif layout.roles[-1] == "paths":
            rest = cells.list.slice(1).list.join(layout.separator).str.strip_chars_end(layout.separator)
            cells = pl.select(pl.concat_list(cells.list.first(), rest)).to_series()
        # Empty cells at the end of a line do no harm.
        surplus = cells.list.slice(width).list.join("").str.contains(r'[^\s"]').fill_null(True)
    places = {role: place for place, role in enumerate(layout.roles) if role}
    places |= {str(place): place for place in further}
    columns = {name: clean(cells.list.get(place, null_on_oob=True)) for name, place in places.items()}
    return block.with_columns(**columns, surplus=surplus)


def column_at(block: pl.DataFrame, layout: Layout, place: int) -> pl.Series:
    """The cells of one column, counted from 0, whether it has a role or not."""
    return to_columns(block, layout, [place])[str(place)]


def _with_spaced_paths(lines: pl.Series, layout: Layout) -> pl.Series:
    """Split at blanks, except inside a path, whose suffix shows its end. Null where that fails."""
    word, path = rf"{_QUOTED}|\S+", rf"{_QUOTED}|\S[^\t]*?{AUDIO_ENDING}"
    patterns = {"path": path, "test": path, "paths": r"\S.*?"}
    if "test" in layout.roles:
        patterns["model"] = f"{path}|{word}"
    pattern = r"\s+".join(f"({patterns.get(role or '', word)})" for role in layout.roles)
    groups = lines.str.extract_groups(rf"^\s*{pattern}\s*$").struct.unnest()
    return groups.select(pl.when(pl.first().is_not_null()).then(pl.concat_list(pl.all()))).to_series()
