"""Recognise a list's separator and columns from its first lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain, product
from typing import NamedTuple, TypeAlias

from voxprint.corpus.problems import quoted
from voxprint.corpus.tables import pl
from voxprint.corpus.tables.cells import (
    AUDIO_ENDING,
    BLANKS,
    SEPARATORS,
    Layout,
    column_at,
    split,
    to_columns,
)
from voxprint.corpus.tables.headers import find_roles, may_give_times, plain
from voxprint.corpus.tables.layouts import Kind
from voxprint.corpus.tables.lines import HEAD
from voxprint.corpus.tables.values import FLAGS, LABELS, to_labels, to_numbers
from voxprint.errors import ListError
from voxprint.files import PathLike

SAMPLE = 2000  # lines
WIDEST = 32  # columns, without a header
_FRACTION = re.compile(r"-inf|-?\d+(\.\d+|(\.\d+)?e[+-]?\d+)")  # no header has such a cell
_NUMBER = r"^\d[\d.,:]*(e[+-]?\d+)? ?m?s?$"  # or a time
_LOOKS_LIKE: dict[str, Callable[[pl.Series], pl.Series]] = {
    "label": lambda cells: to_labels(cells).is_not_null(),
    "score": lambda cells: to_numbers(cells).is_not_null(),
    "flag": lambda cells: cells.str.to_lowercase().is_in(list(FLAGS)),
    "side": lambda cells: cells.str.contains("^[abAB]$"),
    **dict.fromkeys(("path", "test"), lambda cells: cells.str.contains(f"{AUDIO_ENDING}$")),
}

# Says whether rows, read in some layout, agree with what is known from another list.
Agrees: TypeAlias = "Callable[[pl.DataFrame], bool]"


class _Fit(NamedTuple):
    """How well a layout suits a list without a header. Earlier fields outweigh later ones."""

    reads_most_lines: bool
    agrees_with_other_list: bool
    labels_are_words: bool  # ids are often 0 or 1, but hardly ever `target`
    recognisable_roles: int
    lines_read: int
    scores_are_fractions: bool  # ids are often whole numbers, but hardly ever -0.73
    uses_every_column: bool
    separator_rank: int
    width: int


def recognise(path: PathLike, block: pl.DataFrame, kind: Kind, agrees: Agrees | None) -> Layout:
    """By a header if there is one, and otherwise by what the cells look like."""
    sample = block.head(SAMPLE)
    separators = [s for s in SEPARATORS if s == BLANKS or sample["text"].str.contains(s, literal=True).any()]
    headers = [header for separator in separators for header in _headers(sample, separator, kind)]
    layout = _by_header(path, sample, headers)
    if layout is None:
        layout = _by_content(path, sample, kind, separators, agrees)
        _refuse_incomplete_header(path, sample, kind, headers, layout)
    if layout is None:
        line, text = sample.row(0)
        raise ListError(f"{path}, line {line}: {quoted(text)} is no known {kind.name}. Use {kind.example}.")
    if not layout.header and layout.roles == ("model", "test"):
        _refuse_unknown_header(path, to_columns(sample, layout))
    if kind.finds_audio:
        _refuse_unread_times(path, sample, layout)
    return layout


def _refuse_unknown_header(path: PathLike, rows: pl.DataFrame) -> None:
    """Two plain words, above ids that all have digits or suffixes, are more likely titles than a trial."""
    id_like = rows.select(pl.col("model", "test").str.contains(r"[\d.]").fill_null(True)).sum_horizontal()
    if len(rows) > 2 and id_like[0] == 0 and (id_like[1:] == 2).all():
        line, text = rows.select("line", "text").row(0)
        raise ListError(f"{path}, line {line}: {quoted(text)} may be a header. Use `model` and `test`.")


def _refuse_unread_times(path: PathLike, sample: pl.DataFrame, layout: Layout) -> None:
    for place, title in enumerate(layout.titles or [""] * len(layout.roles)):
        unread = not layout.roles[place] and (not layout.header or may_give_times(title, layout.roles))
        if unread and column_at(sample, layout, place).str.contains(_NUMBER).any():
            raise ListError(
                f"{path}: column {quoted(title) if title else place + 1} has numbers that could choose "
                "part of the audio. Give `start` and `end` in seconds, or another name for it in a header."
            )


def is_entry(rows: pl.DataFrame, layout: Layout, checked: tuple[str, ...]) -> pl.Series:
    """Which rows have all the cells they need, and whose `checked` cells look like their roles."""
    good = ~rows["surplus"]
    for role in layout.needed:
        good &= rows[role].is_not_null()
    for role in set(checked) & set(layout.roles):
        good &= _LOOKS_LIKE[role](rows[role]).fill_null(False)
    return good


def _headers(sample: pl.DataFrame, separator: str, kind: Kind) -> Iterator[Layout]:
    """The lines that name columns. `needed` is empty where they name too few."""
    head = sample.head(HEAD)
    for (line, text), cells in zip(head.iter_rows(), split(head["text"], separator).to_list(), strict=True):
        titles = [cell.strip(' "') for cell in cells]
        while titles and not plain(titles[-1]):
            titles.pop()
        roles = find_roles(titles, kind.names)
        if any(roles) and not any(map(_FRACTION.fullmatch, cells)):
            needed = next((need.split() for need in kind.needs if set(need.split()) <= set(roles)), ())
            header = Layout(separator, roles, tuple(needed), tuple(titles), text, line)
            if not _is_like_entries(header, sample):
                yield header


def _is_like_entries(header: Layout, sample: pl.DataFrame) -> bool:
    """Whether a line such as `speaker file2 target` or `utt1 utt2` only happens to spell column names."""
    place = next(place for place, role in enumerate(header.roles) if role)
    name = header.titles[place].lower()
    has_label = any(plain(title) in LABELS for title in header.titles)
    if name in LABELS or not (name[-1].isdigit() or has_label):
        return False
    # It is an entry if its first title recurs in that column, apart from the numbers in it.
    others = split(sample["text"].filter(sample["text"] != header.header), header.separator)
    shapes = others.list.get(place, null_on_oob=True).str.to_lowercase().str.replace_all(r"[1-9]\d*", "1")
    return re.sub(r"[1-9]\d*", "1", name) in shapes


def _by_header(path: PathLike, sample: pl.DataFrame, headers: list[Layout]) -> Layout | None:
    """Of the complete headers that suit most lines below them, the one that names the most roles."""

    def fit(header: Layout) -> tuple[bool, int]:
        below = to_columns(sample.filter(pl.col("line") > header.header_line).head(HEAD), header)
        return 2 * is_entry(below, header, ()).sum() >= len(below), sum(map(bool, header.roles))

    best = max((header for header in headers if header.needed), key=fit, default=None)
    if best is None:
        return None
    names = [plain(title) for title in best.titles]
    for name, role in zip(names, best.roles, strict=True):
        if role and names.count(name) > 1:
            raise ListError(f"{path}, line {best.header_line}: two columns are named `{name}`. Rename one.")
    return best


def _by_content(
    path: PathLike, sample: pl.DataFrame, kind: Kind, separators: list[str], agrees: Agrees | None
) -> Layout | None:
    """The layout that fits best. Lines that do not fit it are reported later."""
    fits = {}
    for layout in _candidates(sample, kind, separators):
        rows = to_columns(sample, layout)
        rows = rows.filter(is_entry(rows, layout, kind.recognisable))
        if len(rows):
            fits[layout] = _Fit(
                reads_most_lines=2 * len(rows) >= len(sample),
                agrees_with_other_list=agrees is not None and agrees(rows),
                labels_are_words="label" in rows and not _LOOKS_LIKE["flag"](rows["label"]).any(),
                recognisable_roles=len(set(layout.roles) & set(kind.recognisable)),
                lines_read=len(rows),
                scores_are_fractions="score" in rows and not rows["score"].str.contains(r"^\+?\d+$").all(),
                uses_every_column=None not in layout.roles,
                separator_rank=-SEPARATORS.index(layout.separator),
                width=len(layout.roles),
            )
    best = [layout for layout, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        one, other = (" ".join(role or "other" for role in layout.roles) for layout in best[:2])
        raise ListError(f"{path}: the columns could be `{one}` or `{other}`. Name them so in a first line.")
    return best[0] if best else None


def _candidates(sample: pl.DataFrame, kind: Kind, separators: list[str]) -> Iterator[Layout]:
    """The kind's layouts with each separator, less those that are wider than every line."""
    for separator in separators:
        widths = split(sample["text"].str.strip_chars_end(separator), separator).list.len().sort()
        median = min(widths[len(widths) // 2], WIDEST)
        for text in kind.layouts:
            for roles in _expanded(text, median):
                layout = Layout(separator, roles, needed=tuple(role for role in roles if role))
                if len(roles) <= widths[-1] and ("flag" not in roles or _has_one_flag(sample, layout)):
                    yield layout


def _has_one_flag(sample: pl.DataFrame, layout: Layout) -> bool:
    """Whether just one of the label and the flags is set on each line."""
    places = [place for place, role in enumerate(layout.roles) if role in ("label", "flag")]
    flags = {str(place): to_labels(column_at(sample, layout, place)) for place in places}
    return pl.DataFrame(flags).sum_horizontal().eq(1).all()


def _expanded(layout: str, width: int) -> Iterator[tuple[str | None, ...]]:
    """A layout's roles, with each `...` as unused columns: none at all, or as many as make up `width`."""
    gaps: list[list[str | None]] = [[None] * count for count in range(width + 1)]
    choices: list[list[list[str | None]]] = [gaps if word == "..." else [[word]] for word in layout.split()]
    for parts in product(*choices):
        roles = tuple(chain(*parts))
        if None not in roles or len(roles) == width:
            yield roles


def _refuse_incomplete_header(
    path: PathLike, sample: pl.DataFrame, kind: Kind, headers: list[Layout], layout: Layout | None
) -> None:
    """A line that names some columns, but too few, must not be read as an entry by mistake."""

    def named(header: Layout) -> int:
        columns = zip(header.titles, header.roles, strict=True)
        return sum(plain(title) not in LABELS for title, role in columns if role)

    header = max(headers, key=named, default=None)
    if header is None or not named(header):
        return
    if layout is not None:
        # An id may spell a title by chance. Two that do need a label, score or path beside them as proof.
        row = to_columns(sample.filter(pl.col("line") == header.header_line), layout)
        has_proof = not set(layout.needed).isdisjoint(kind.recognisable)
        if is_entry(row, layout, kind.recognisable).all() and (has_proof or named(header) < 2):
            return
    lacking = [[role for role in need.split() if role not in header.roles] for need in reversed(kind.needs)]
    missing = min(lacking, key=len)
    raise ListError(
        f"{path}, line {header.header_line}: the header {quoted(header.header)} has no "
        f"{' or '.join(f'`{role}`' for role in missing)} column. Add or rename one."
    )
