"""The commands that read any kind of folder again, without calls."""

import sys
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from unanchor.cli.commands import AsJson
from unanchor.cli.output import say, warn
from unanchor.errors import UnanchorError


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a run, import or audit.")
    ],
    as_json: AsJson = False,
    figures: Annotated[
        Literal["svg", "png", "pdf"] | None, typer.Option(help="Save each figure in DIR/figures.")
    ] = None,
    tables: Annotated[
        Literal["csv", "markdown", "latex"] | None,
        typer.Option(help="Save each table in DIR/tables."),
    ] = None,
) -> None:
    """Analyse a folder again, without calls."""
    from unanchor.api import rebuild_report
    from unanchor.cli.showing import show_results

    show_results(rebuild_report(folder, figures, tables), as_json)
    for kind, form in (("figures", figures), ("tables", tables)):
        if form:
            say(f"{kind.capitalize()}: {folder / kind}")


Format = Literal["jsonl", "csv", "parquet"]


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The folder of a run, import or audit.")
    ],
    form: Annotated[
        Format | None, typer.Option("--format", help="[default: by --out's suffix, else jsonl]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="[default: standard output]")
    ] = None,
) -> None:
    """Write one row per trial."""
    from unanchor.api import load
    from unanchor.files import check_outputs, replacing
    from unanchor.report.saving import write_trials

    chosen = form or (out.suffix[1:].lower() if out else "") or "jsonl"
    check_outputs({"--out": out})
    if chosen not in get_args(Format):
        raise UnanchorError(
            f"{out}: choose --format jsonl, csv or parquet, or end the name in one."
        )
    if chosen == "parquet" and not out and sys.stdout.isatty():
        raise UnanchorError("Parquet is not text. Add --out FILE, or pipe it.")
    results = load(folder)
    trials = results.trials
    if pending := results.contents.pending:
        warn([f"Unfinished: {pending:,} still to run. An import of these rows will not know that."])
    if out:
        with replacing(out) as file:
            write_trials(trials, chosen, file)
    else:
        write_trials(trials, chosen, sys.stdout.buffer)
