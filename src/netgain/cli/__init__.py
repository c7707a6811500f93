"""The command line. It turns options into calls, and has no logic of its own."""

import errno
import gc
import io
import signal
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
    earlier = signal.signal(signal.SIGTERM, _terminate)
    try:
        try:
            app()
        finally:
            print(end="", flush=True)  # a buffered write fails here, and not as Python exits
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE):
            raise
        sys.stdout = None  # or Python would try what is left in its buffer again
        if error.errno == errno.EPIPE:  # the reader, such as `head`, has had enough
            sys.exit(1)
        _stop(f"Can't write the output: {error.strerror}. Free some space, or send it elsewhere.", 2)
    except InputError as error:
        _stop(str(error), 2)
    except MemoryError:
        _stop("There is not enough memory for this table. Use fewer rows or columns.", 2)
    except SystemExit as stop:
        if stop.code in (130, 143):
            _stop("Interrupted. No file was left half written.", int(stop.code))
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)
        gc.freeze()  # spares a last collection on the way out


def _terminate(number: int, _: object) -> NoReturn:
    """Unwind as Ctrl-C does, which removes any unfinished file."""
    sys.exit(128 + number)


def _stop(message: str, status: int) -> NoReturn:
    print(f"netgain: {printable(message)}", file=sys.stderr)
    sys.exit(status)
