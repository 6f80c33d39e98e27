"""A text file as numbered lines, a block at a time, so that memory does not grow with its text."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from voxprint.corpus.tables import pl
from voxprint.errors import LimitError, ListError
from voxprint.files import PathLike

MAX_TRIALS = 50_000_000
BLOCK = 1 << 22  # characters
HEAD = 50  # lines among which a header is looked for

# Empty rows, comments, Excel's separator hint, and the fence around text copied from a web page.
_NO_CONTENT = r'^(?:[\s,;"]*$|#[\s#]|#$|"?sep=.?"?$|```\w*$)'
_QUOTED_CELL = re.compile(r'(?<![^\n,;\t])"(?:[^"\t]++|"")*+"(?![^\n,;\t])')


def read_blocks(path: PathLike) -> Iterator[pl.DataFrame]:
    """The lines with content, as the columns `line` (counted from 1) and `text`."""
    first = 1
    for text in _texts(path):
        lines = _split(text)
        heights = np.ones(len(lines), np.uint32)  # how many of the file's lines each row takes
        if '"' in text and (lines.str.count_matches('"', literal=True) % 2 == 1).any():
            # A quoted cell may hold line breaks. They are kept as "\r", which text mode leaves nowhere else.
            lines = _split(_QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\r"), text))
            heights = lines.str.count_matches("\r", literal=True).to_numpy() + 1
        ends = first + heights.cumsum(dtype=np.uint32)
        first = int(ends[-1])
        if first > MAX_TRIALS + HEAD:
            raise too_long(path)
        block = pl.DataFrame({"line": ends - heights, "text": lines}).filter(~lines.str.contains(_NO_CONTENT))
        if len(block):
            yield block


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    return (row for block in read_blocks(path) for row in block.iter_rows())


def too_long(path: PathLike) -> LimitError:
    return LimitError(
        f"{path}: has more than {MAX_TRIALS:,} lines, the limit for a list. Split it into parts."
    )


def _split(text: str) -> pl.Series:
    return pl.Series([text.removesuffix("\n")]).str.split("\n").explode()


def _texts(path: PathLike) -> Iterator[str]:
    not_text = "is not UTF-8 text. Save it as UTF-8 (in Excel: Save As, 'CSV UTF-8')."
    try:
        _refuse_long(path)
        opener = gzip.open if Path(path).suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while text := file.read(BLOCK):
                rest = file.readline(BLOCK)
                if "\0" in text or "\0" in rest:
                    raise ListError(f"{path}: has NUL characters, so it {not_text}")
                if len(rest) == BLOCK:
                    raise ListError(
                        f"{path}: has a line of over {BLOCK:,} characters. Put one entry on a line."
                    )
                yield (text + rest).replace("\ufeff", "")  # files joined end to end keep their marks
    except UnicodeDecodeError as error:
        raise ListError(f"{path}: {not_text}") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ListError(f"{path}: is not a whole gzip file. Copy it again, or drop the `.gz`.") from error
    except OSError as error:
        raise ListError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


def _refuse_long(path: PathLike) -> None:
    """Counting line ends is many times faster than parsing up to the limit."""
    if Path(path).stat().st_size <= MAX_TRIALS:
        return
    count = 0
    with Path(path).open("rb") as file:
        while data := file.read(1 << 18):
            count += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if count > MAX_TRIALS + HEAD:
                raise too_long(path)
