"""The `voxprint` command, which finds the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from voxprint.cli import BAD_INPUT, COMMANDS, EXTRA_FOR, TRACEBACK
from voxprint.errors import InstallationError
from voxprint.extras import naming_extras, require


class _Escaping(BaseException):
    """Carries an error out through Click, which would give it the exit status of a rejection."""


@contextmanager
def _past_click() -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, EOFError, KeyboardInterrupt) as error:
        raise _Escaping(error) from None


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --traceback may stand anywhere among the options, and `main` has read it.
        end = args.index("--") if "--" in args else len(args)
        args = [word for word in args[:end] if word != "--traceback"] + args[end:]
        with _past_click():  # --help prints from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _past_click(), naming_extras("This command"):
            return super().invoke(ctx)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in COMMANDS.items():
            if cmd_name in names:
                return _load(module, cmd_name)
        return None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            raise click.NoSuchCommand(args[0], possibilities=self.list_commands(ctx), ctx=ctx) from error


def _load(module: str, name: str) -> click.Command:
    if extra := EXTRA_FOR.get(name):
        try:
            require(extra, f"`voxprint {name}`")
        except InstallationError as error:
            return _unavailable(name, extra, error)
    command: click.Command = getattr(import_module(f"voxprint.cli.{module}"), name)
    return command


def _unavailable(name: str, extra: str, error: InstallationError) -> click.Command:
    """Stands in the help for a command whose extra is missing, and answers any arguments with `error`."""

    def refuse() -> None:
        raise error

    return click.Command(
        name,
        callback=refuse,
        help=f"Needs the `{extra}` extra.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="voxprint", message="%(prog)s %(version)s")
@click.option(
    "--traceback", is_flag=True, expose_value=False, help=f"Show where an error arose. Or set {TRACEBACK}=1."
)
def root() -> None:
    """Speaker verification with tiny voiceprints.

    Exit status: 0 accepted or done, 1 rejected, 2 bad input, 3 too little speech,
    4 a fault in voxprint or its installation.
    """


def run(arguments: list[str] | None) -> int:
    """The exit status. On Windows, Click expands `*.wav` only if it reads the arguments itself."""
    try:
        return root.main(arguments, prog_name="voxprint", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return BAD_INPUT
    except _Escaping as escaping:
        raise escaping.args[0] from None
