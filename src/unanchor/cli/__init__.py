"""The `unanchor` command. Each command imports what it needs only when it runs."""

import logging
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from unanchor.cli import audit, compare, export, fix, import_, init, report, run, studies
from unanchor.cli.output import UNFINISHED, Notices, say
from unanchor.errors import UnanchorError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    *(run.run, audit.audit, fix.fix, report.report, compare.compare),
    *(export.export, import_.import_, studies.studies, init.init),
):
    app.command(_command.__name__.rstrip("_"))(_command)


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
    log = logging.getLogger("unanchor")
    log.handlers, log.propagate = [Notices()], False
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    # A CI job that is cancelled, or `timeout`, stops as carefully as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except UnanchorError as error:
        say(f"Error: {error}")
        sys.exit(error.exit_code)
    except SystemExit as stop:
        if stop.code != 128 + signal.SIGINT:
            raise
        say("Stopped. Every reply so far is saved, and the same command resumes.")
        sys.stderr.flush()
        os._exit(UNFINISHED)  # a model may still be computing on another thread
    sys.exit(0)
