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
def progress_bar(name: str, *, shown: bool) -> Iterator[Callable[[Progress], None]]:
    """Yields the function to call with each new count."""
    label, console = printable(shortened(name, 16)), Console(stderr=True)
    console.width = min(console.width, 80)
    title = rich.TextColumn("{task.description}", markup=False)
    columns = (title, rich.BarColumn(bar_width=None), "{task.fields[status]}")
    bar = rich.Progress(*columns, console=console, transient=True, expand=True, auto_refresh=False)
    task, clock, announced = bar.add_task(label, status=""), _Clock(), set[str]()

    def show(progress: Progress) -> None:
        settled = progress.done + progress.failed
        status = _status(progress) + clock.time_left(settled, progress.total)
        if not sys.stderr.isatty():
            if time.monotonic() - clock.last_line > _SECONDS_BETWEEN_LINES:
                clock.last_line = time.monotonic()
                print(f"{label}: {status}", file=sys.stderr)
        elif not progress.loading:
            bar.start()
            bar.update(task, total=progress.total, completed=settled, status=status, refresh=True)
        elif progress.loading not in announced:
            bar.stop()  # a download draws a bar of its own, and two would garble each other
            announced.add(progress.loading)
            print(f"Loading {printable(progress.loading)}", file=sys.stderr)

    try:
        yield show if shown else lambda _: None
    finally:
        if bar.live.is_started:
            bar.stop()


def _status(progress: Progress) -> str:
    parts = [f"{progress.done:,}/{progress.total:,} done", f"{progress.failed:,} failed"]
    if progress.tokens:
        parts.append(f"{progress.tokens:,} tokens")
    if progress.spent:
        parts.append(f"{dollars(progress.spent)}{'+' * progress.unpriced} spent")
    elif progress.unpriced:
        parts.append("cost unknown")
    return ", ".join(parts)


class _Clock:
    """Times the calls from the first reply, so that loading a model does not count as slowness."""

    def __init__(self) -> None:
        self.last_line = time.monotonic()
        self._first_seen: dict[int, float] = {}  # the count before any reply, then the next

    def time_left(self, settled: int, total: int) -> str:
        if len(self._first_seen) < 2:
            self._first_seen.setdefault(settled, time.monotonic())
        first, since = max(self._first_seen.items())
        if settled <= first:
            return ""
        left = round((time.monotonic() - since) / (settled - first) * (total - settled))
        return f", {left // 60}:{left % 60:02} left"
