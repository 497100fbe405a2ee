"""Data goes to standard output, and everything else to standard error."""

import errno
import io
import json
import logging
import os
import sys
import textwrap
from collections.abc import Iterable
from typing import Any, TextIO

from unanchor.wording import printable

BAD_INPUT = 2
UNFINISHED = 3
EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": UNFINISHED}
_MOST_WARNINGS = 12
_warned: set[str] = set()


def say(message: str) -> None:
    sys.stdout.flush()
    print(printable(message), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    """Prints each warning once, though a notice comes both at the start and with the results."""
    new = [warning for warning in warnings if warning not in _warned]
    _warned.update(new)
    for warning in new[:_MOST_WARNINGS]:
        line = f"Warning: {warning}"
        say(textwrap.fill(line, 80, break_on_hyphens=False) if sys.stderr.isatty() else line)
    if len(new) > _MOST_WARNINGS:
        say(f"… and {len(new) - _MOST_WARNINGS} more warnings, which the report lists.")


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            warn([record.getMessage()])
        else:
            say(record.getMessage())


class WatchedFile(io.FileIO):
    """Remembers the first failure to write, and drops what follows."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        return len(data)


class _ClosedFile(WatchedFile):
    def __init__(self) -> None:
        super().__init__(os.devnull, "w")

    def write(self, data: Any) -> int:
        self.failure = OSError(errno.EBADF, "it is closed")
        return len(data)


def forgiving(stream: io.TextIOWrapper | TextIO | None) -> tuple[TextIO, WatchedFile]:
    """Replaces a standard stream with one whose failure cannot cut a verdict short.

    Returns the new stream, and the file that remembers its failure.
    """
    if stream is None:
        file: WatchedFile = _ClosedFile()
    else:
        file = WatchedFile(stream.fileno(), "w", closefd=False)
    if isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(errors="backslashreplace")  # a Windows console is no plain file
        return stream, file
    text = io.TextIOWrapper(
        io.BufferedWriter(file),
        encoding=stream.encoding if stream else "utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )
    return text, file
