"""The command line. It turns options into calls, and has no logic of its own."""

import gc
import io
import sys
from typing import Annotated, NoReturn

import typer

import netgain
from netgain.cli import commands
from netgain.cli.options import add_reading_options
from netgain.errors import InputError, printable

app = typer.Typer(
    help="Choose, train and defend machine-learning models in money. To see it work: netgain demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in commands.ALL:
    app.command()(add_reading_options(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"netgain {netgain.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None: ...


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal can't show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # importing scikit-learn makes many objects and no garbage
    try:
        app()
    except InputError as error:
        _stop(str(error), 2)
    except MemoryError:
        _stop("There is not enough memory for this table. Use fewer rows or columns.", 2)
    except SystemExit as stop:
        if stop.code == 130:
            _stop("Interrupted. No file was left half written.", 130)
        raise
    finally:
        gc.freeze()  # spares a last collection on the way out


def _stop(message: str, status: int) -> NoReturn:
    print(f"netgain: {printable(message)}", file=sys.stderr)
    sys.exit(status)
