"""serve: the HTTP API."""

from pathlib import Path
from typing import Any

import click

from voxprint.cli.options import model_option, number_option, store_option
from voxprint.extras import require
from voxprint.service.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@number_option("--port", default=8000, least=0, most=65535, help="0 picks a free one.")
@number_option("--workers", "--jobs", default=1, help="Processes. Each keeps one core busy.")
@number_option(
    "--max-pending",
    default=Settings.max_pending,
    help="Requests that a worker takes on at once; more get 503.",
)
@number_option(
    "--max-sessions", default=Settings.max_sessions, help="Live calls that a worker takes on at once."
)
@number_option(
    "--session-seconds", default=int(Settings.session_seconds), most=3600, help="The longest live call."
)
@number_option("--lock-after", default=Settings.lock_after, help="Rejections in a row that lock a speaker.")
@number_option(
    "--lock-seconds", default=Settings.lock_seconds, most=86400, help="The length of the first lock."
)
@number_option(
    "--identify-per-minute", default=Settings.identify_per_minute, help="Identifications allowed to each key."
)
@click.option("--access-log", is_flag=True, help="Log every request. Paths hold speakers' names.")
@model_option
@store_option
def serve(host: str, port: int, workers: int, access_log: bool, model: Path | None, **settings: Any) -> None:
    """Run the HTTP API, and a page to try it."""
    require("service", "`voxprint serve`")
    from voxprint.service.server import run

    chosen = Settings(model=str(model) if model else None, **settings)
    run(chosen, host=host, port=port, workers=workers, access_log=access_log)
