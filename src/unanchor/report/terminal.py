"""Tables and sentences for the terminal: at most 80 columns, and plain when piped."""

import sys
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from unanchor.report.parts import Table
from unanchor.wording import printable

WIDTH = 80
MOST_ROWS = 150


def print_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print(textwrap.fill(printable(sentence), _console().width, break_on_hyphens=False))


def print_table(table: Table) -> None:
    console = _console()
    grid = Grid(
        box=box.SIMPLE_HEAD if console.is_terminal else None,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, 1 if console.is_terminal else 2),
    )
    for column in table.columns:
        if column.is_text:
            grid.add_column(column.heading, overflow="fold")
        else:
            grid.add_column(column.heading, justify="right", no_wrap=True)
    for row in table.rows(MOST_ROWS):
        grid.add_row(*map(Text, row))
    with console.capture() as drawn:
        console.print(grid)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
    note_left_out(table)


def note_left_out(table: Table) -> None:
    if (left_out := table.frame.height - MOST_ROWS) > 0:
        print(f"… and {left_out:,} more rows, which `unanchor report --json` prints.")


def _console() -> Console:
    console = Console(force_terminal=sys.stdout.isatty(), highlight=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    return console
