from pathlib import Path
from typing import Annotated

import typer

from unanchor.cli.commands import AsJson
from unanchor.cli.output import EXIT_CODES, UNFINISHED, print_json, warn
from unanchor.wording import count


def compare(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier run's folder.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later run's folder.")],
    max_change: Annotated[
        float | None,
        typer.Option(metavar="X", help="Gate: no view of anchoring moves by this much."),
    ] = None,
    max_increase: Annotated[
        float | None,
        typer.Option(metavar="X", help="Gate: no view of anchoring grows by this much."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Pair two runs by question, and give the change in index."""
    from unanchor import api
    from unanchor.report.terminal import print_sentences
    from unanchor.study.report.terminal import print_by_condition

    result = api.compare(before, after, max_change=max_change, max_increase=max_increase)
    if as_json:
        print_json(result.to_dict())
    else:
        print_sentences(result.findings)
        print_by_condition(result.changes, ["before", "after", "change", "interval", "verdict"])
        if more := result.changes["more_questions"].drop_nulls().to_list():
            needed = count(max(more), "more question")
            print_sentences([f"If these figures hold, about {needed} would settle it."])
    warn(result.warnings)
    if result.verdict:
        raise typer.Exit(EXIT_CODES[result.verdict])
    if result.changes["change"].has_nulls():
        raise typer.Exit(UNFINISHED)
