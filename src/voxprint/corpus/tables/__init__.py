"""Text tables as people and spreadsheets write them <-> columns found by meaning.

`lines` reads a file, `recognition` finds which of the `layouts` it has, `cells` splits its lines, and
`reading` makes a Table of them. Polars is imported on first use, so that only a list waits for it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pl"]


class _Polars:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("polars"), name)


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _Polars()
