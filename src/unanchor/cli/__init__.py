"""The `unanchor` command. Each command imports what it needs only when it runs."""

import gc
import logging
import os
import signal
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from unanchor.cli import audit, fix, folders, record, study
from unanchor.cli.commands import GroupedHelp
from unanchor.cli.output import BAD_INPUT, UNFINISHED, Notices, forgiving, say
from unanchor.errors import UnanchorError, write_error

_SAVED = "Every reply so far is saved, and the same command resumes."

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# What follows the name of the recorded command is that command's own.
app.command(cls=GroupedHelp, context_settings={"allow_interspersed_args": False})(record.record)
for _command in (
    *(audit.audit, fix.fix, study.run, study.compare, study.import_),
    *(folders.report, folders.export, study.studies, study.init),
):
    app.command(_command.__name__.rstrip("_"), cls=GroupedHelp)(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"unanchor {version('unanchor')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure how far numbers in a prompt steer a language model, and stop it.

    Start with: unanchor run demo
    """


def main() -> NoReturn:
    sys.stdout, stdout = forgiving(sys.stdout)
    sys.stderr, _ = forgiving(sys.stderr)
    log = logging.getLogger("unanchor")
    log.handlers, log.propagate = [Notices()], False
    log.setLevel(logging.INFO)
    # A CI job that is cancelled, or `timeout`, stops as carefully as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(50_000)  # at the default of 700, calls in flight are scanned again and again

    code = _run_command()
    sys.stdout.flush()
    # A reader such as `head` that has seen enough is no error.
    if stdout.failure and not isinstance(stdout.failure, BrokenPipeError):
        error = write_error("standard output", stdout.failure)
        say(f"Error: {error}")
        code = code or error.exit_code
    sys.exit(code)


def _run_command() -> int:
    """Codes 0 and 1 are a gate's verdict, so only a command that ran to its end can give them."""
    try:
        app()
    except UnanchorError as error:
        say(f"Error: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        _stop()
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            _stop()
        if isinstance(stop.__context__, typer.Exit):
            return stop.__context__.exit_code
        if stop.code != BAD_INPUT:  # typer has explained those
            say(f"Error: the command was ended early ({stop.code}). {_SAVED}")
    except MemoryError:
        say(f"Error: out of memory. {_SAVED}")
        return UNFINISHED
    except BaseException:  # a panic in polars is no Exception
        say(f"{traceback.format_exc()}Error: unanchor did not expect this. {_SAVED}")
    return BAD_INPUT


def _stop() -> NoReturn:
    say(f"Stopped. {_SAVED}")
    sys.stderr.flush()
    os._exit(UNFINISHED)  # a model may still be computing on another thread
