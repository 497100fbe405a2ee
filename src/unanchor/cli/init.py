from pathlib import Path
from typing import Annotated

import typer

from unanchor.cli.output import say


def init(
    study: Annotated[
        str, typer.Argument(metavar="STUDY", help="A bundled study, or an example to audit.")
    ] = "demo",
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="[default: STUDY.yaml, or a folder STUDY]")
    ] = None,
) -> None:
    """Write an editable copy of a bundled study or audit example."""
    from unanchor.study.copies import write_copy

    written = write_copy(study, out)
    say(f"Wrote {', '.join(map(str, written))}")
