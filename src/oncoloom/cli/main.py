"""The `oncoloom` command."""

import errno
import sys
from typing import Annotated

import typer

from oncoloom import __version__
from oncoloom.cli.adapt import adapt
from oncoloom.cli.annotate import annotate
from oncoloom.cli.explain import explain
from oncoloom.cli.fetch import fetch
from oncoloom.cli.inspect import inspect
from oncoloom.cli.networks import compare, export, networks
from oncoloom.cli.predict import predict, validate
from oncoloom.cli.run import demo, init, run
from oncoloom.cli.score import score
from oncoloom.errors import InputError
from oncoloom.runtime.collector import few_collections
from oncoloom.runtime.memory import is_out_of_memory

_DISK_FULL = "The disk is full. Free some space and run the same command: finished work is kept."
_OUT_OF_MEMORY = (
    "There is not enough memory ({cause}). Give the job more, or use fewer --jobs, samples or "
    "genes. Then run the same command: finished work is kept."
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo)
app.command()(init)
app.command()(fetch)
app.command()(inspect)
app.command()(run)
app.command()(predict)
app.command()(validate)
app.command()(adapt)
app.command()(explain)
app.command()(score)
app.command()(annotate)
app.command()(networks)
app.command()(compare)
app.command()(export)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def describe(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """From gene expression and a phenotype to classifiers, biomarkers and patient networks."""


def _explained(error: Exception) -> str | None:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return _DISK_FULL
    if is_out_of_memory(error):
        return _OUT_OF_MEMORY.format(cause=str(error).partition("\n")[0] or type(error).__name__)
    return str(error) if isinstance(error, OSError) else None


def main() -> None:
    """Run a command. Bad input, a failing disk and a want of memory end in one message."""
    try:
        with few_collections():
            app()
    except Exception as error:
        if (message := _explained(error)) is None:
            raise
        typer.echo(f"Error: {message}", err=True)
        sys.exit(2)
