"""keys: the service's API keys."""

from typing import Any

import click

from voxprint.cli.options import json_option, store_option
from voxprint.cli.output import print_result
from voxprint.cli.stores import open_store, print_list, tenant_option

keys = click.Group("keys", help="Create, list and revoke the service's API keys.")
key_argument = click.argument("name", help="The key's name, as the audit trail shows it.")


@keys.command()
@key_argument
@click.option("--verify-only", is_flag=True, help="It can do nothing but verify.")
@store_option
@tenant_option
@json_option
def create(name: str, verify_only: bool, store: str | None, tenant: str, as_json: bool) -> None:
    """Make a key and print it. It cannot be shown again."""
    with open_store(store, tenant, create=True) as opened:
        secret = opened.keys.create(name, verify_only=verify_only)
    print_result(
        {"name": name, "key": secret, "verify_only": verify_only, "tenant": opened.tenant},
        secret,
        as_json=as_json,
    )


@keys.command("list")
@store_option
@tenant_option
@json_option
def list_keys(store: str | None, tenant: str, as_json: bool) -> None:
    """Print each key's name, scope and dates, separated by tabs."""

    def line(row: dict[str, Any]) -> str:
        revoked = f"\trevoked {row['revoked_at']}" if row["revoked_at"] else ""
        scope = "verify-only" if row["verify_only"] else "full"
        return f"{row['name']}\t{scope}\t{row['created_at']}{revoked}"

    with open_store(store, tenant) as opened:
        print_list("keys", (key.to_dict() for key in opened.keys), line, as_json=as_json)


@keys.command()
@key_argument
@store_option
@tenant_option
@json_option
def revoke(name: str, store: str | None, tenant: str, as_json: bool) -> None:
    """Stop a key from working, at once and on every replica."""
    with open_store(store, tenant) as opened:
        opened.keys.revoke(name)
    print_result({"revoked": name}, f"revoked {name}", as_json=as_json)
