from pathlib import Path
from typing import Annotated

import typer

from unanchor.cli import options as o


def import_(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Tables of trials, or the paper authors' results."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to add them to.")],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=THEIRS", help="Map a column, as in value=estimate."),
    ] = None,
    arm: Annotated[
        list[str] | None,
        typer.Option(metavar="THEIRS=ARM", help="Map an arm or output name: baseline=control."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The model of rows that name none.")
    ] = None,
    answer_field: o.AnswerField = "",
    decimal: o.Decimal = None,
    as_json: o.AsJson = False,
) -> None:
    """Take in replies or answers collected elsewhere."""
    from unanchor.api.studies import import_trials
    from unanchor.cli.showing import show_results

    results = import_trials(
        files,
        out,
        columns=o.assignments(column, "--column", "value=estimate"),
        arms=o.assignments(arm, "--arm", "baseline=control"),
        model=model,
        answer_field=answer_field,
        decimal=decimal,
    )
    show_results(results, as_json)
