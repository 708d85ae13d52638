"""The `edge-rbf` command: finds a subcommand, and turns expected failures into one message."""

import errno
import io
import logging
import os
import sys
from importlib import import_module
from typing import Any

import click

from edge_rbf.errors import EdgeRbfError
from edge_rbf.text import printable

# Each is the `command` of the module of the same name. Those load their libraries only when they are run.
COMMANDS = (
    *("demo", "record", "inspect", "train", "evaluate", "predict", "teach", "compare", "report", "export"),
    *("boards", "ports", "build", "emulate", "flash", "verify", "selftest", "live", "pull", "push", "reset"),
)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"edge_rbf.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            commands = {name: import_module(f"edge_rbf.cli.{name}").command for name in COMMANDS}
            formatter.write_dl([(name, each.get_short_help_str(200)) for name, each in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EdgeRbfError as error:
            raise click.ClickException(printable(str(error))) from error
        except MemoryError as error:
            raise click.ClickException(
                "This computer ran out of memory. Give fewer or shorter recordings, or pick columns with --channels."
            ) from error
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            # What is still buffered would fail again as Python exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            where = error.filename or "the output"
            raise click.ClickException(printable(f"Cannot write {where}: {error.strerror}.")) from error


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + printable(record.getMessage()), err=True)


_HANDLER = _ToStandardError()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edge-rbf")
def main() -> None:
    """Train a small classifier for EMG or e-nose sensors, put it on a board, and teach it there."""
    # Our matrices are so small that NumPy's threads spend longer waiting for each other than working.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # On Windows a pipe or a file would get the local code page, which cannot hold every label.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    for package in ("edge_rbf", "firmware_export"):
        logging.getLogger(package).addHandler(_HANDLER)
        logging.getLogger(package).setLevel(logging.INFO)
