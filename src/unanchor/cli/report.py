from pathlib import Path
from typing import Annotated, Literal

import typer

from unanchor.cli.commands import AsJson
from unanchor.cli.output import say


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
