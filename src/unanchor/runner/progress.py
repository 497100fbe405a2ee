"""Live progress on standard error: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as rich
from rich.console import Console

from unanchor.records import Progress
from unanchor.wording import dollars, printable, shortened

_SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress_bar(name: str, *, shown: bool) -> Iterator[Callable[[Progress], None] | None]:
    if not shown:
        yield None
        return
    label, clock = printable(shortened(name, 16)), _Clock()
    if not sys.stderr.isatty():

        def log_line(progress: Progress) -> None:
            status = clock.status(progress)
            if time.monotonic() - clock.last_line > _SECONDS_BETWEEN_LINES:
                clock.last_line = time.monotonic()
                print(f"{label}: {status}", file=sys.stderr)

        yield log_line
        return
    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(bar_width=None),
        rich.TextColumn("{task.fields[status]}"),
    )
    console = Console(stderr=True)
    console.width = min(console.width, 80)
    bar = rich.Progress(
        *columns, console=console, transient=True, expand=True, refresh_per_second=4
    )
    task = bar.add_task(label, status="")
    announced = {""}

    def draw(progress: Progress) -> None:
        settled = progress.done + progress.failed
        bar.update(task, total=progress.total, completed=settled, status=clock.status(progress))
        if not progress.loading:
            bar.start()
        elif progress.loading not in announced:
            bar.stop()  # a download draws a bar of its own, and two would garble each other
            announced.add(progress.loading)
            print(f"Loading {printable(progress.loading)}", file=sys.stderr)

    try:
        yield draw
    finally:
        bar.stop()


class _Clock:
    def __init__(self) -> None:
        self.last_line = time.monotonic()
        self._before: int | None = None
        self._first: tuple[float, int] | None = None

    def status(self, progress: Progress) -> str:
        settled = progress.done + progress.failed
        if self._before is None:
            self._before = settled
        # Timed from the first reply, so that loading a model does not count as slowness.
        if self._first is None and settled > self._before:
            self._first = time.monotonic(), settled
        parts = [f"{progress.done:,}/{progress.total:,} done", f"{progress.failed:,} failed"]
        if progress.tokens:
            parts.append(f"{progress.tokens:,} tokens")
        if progress.spent:
            parts.append(f"{dollars(progress.spent)}{'+' * progress.unpriced} spent")
        elif progress.unpriced:
            parts.append("cost unknown")
        if self._first and settled > self._first[1]:
            pace = (time.monotonic() - self._first[0]) / (settled - self._first[1])
            minutes, seconds = divmod(round(pace * (progress.total - settled)), 60)
            parts.append(f"{minutes}:{seconds:02} left")
        return ", ".join(parts)
