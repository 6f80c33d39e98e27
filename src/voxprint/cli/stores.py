"""What the commands on a store share: their options, opening it, and printing its lists."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxprint.cli.output import print_message

if TYPE_CHECKING:
    from voxprint.store import Store


tenant_option = click.option(
    "--tenant", envvar="VOXPRINT_TENANT", show_envvar=True, default="default", help="The tenant to act for."
)
rate_option = click.option(
    "--false-accept-rate",
    type=float,
    metavar="RATE",
    help="The share of strangers that may get in, such as 0.001. Default: the tenant's setting.",
)
groups_option = click.option("--group", "groups", multiple=True, help="Put the speaker in this group too.")
consent_option = click.option("--consent", metavar="REFERENCE", help="Where the person's consent is kept.")


def open_store(
    store: str | None, tenant: str = "default", model: Path | None = None, *, create: bool = False
) -> "Store":
    import numpy  # noqa: F401  # first: from deep within other imports it loads 12 ms slower

    from voxprint.model import load
    from voxprint.store import Store

    return Store(store, model=load(model) if model else None, create=create, tenant=tenant, index=False)


def json_list(field: str, rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The text of {field: [rows]}, piece by piece, so that a list of any length fits in memory."""
    yield f'{{"{field}": ['
    for number, row in enumerate(rows):
        yield f"{',' if number else ''}\n{json.dumps(row)}"
    yield "\n]}\n"


def print_list(
    field: str, rows: Iterable[dict[str, Any]], line: Callable[[dict[str, Any]], str], *, as_json: bool
) -> None:
    pieces = json_list(field, rows) if as_json else (f"{line(row)}\n" for row in rows)
    if (first := next(pieces, None)) is None:
        print_message(f"There are no {field} to list.")
    else:
        sys.stdout.write(first)
        sys.stdout.writelines(pieces)
