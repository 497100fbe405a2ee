"""The errors and notices that users see. Each names the place, the cause and the fix."""

import errno
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path

_notices: ContextVar[list[str]] = ContextVar("notices")


class UnanchorError(Exception):
    """Bad input, settings or key. The command prints the message and exits with `exit_code`."""

    exit_code = 2


class UnfinishedError(UnanchorError):
    """The work stopped early, and the same command resumes it."""

    exit_code = 3


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a name that is not one of `choices`."""
    names = list(choices)
    if close := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."


def write_error(place: Path | str, error: OSError) -> UnanchorError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return UnfinishedError(
            f"{place}: the disk is full. Free some space and run the same command again."
        )
    return UnanchorError(f"{place}: cannot write here ({error.strerror}). Choose another place.")


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    """Explains a failure to write at `path`."""
    try:
        yield
    except OSError as error:
        raise write_error(path, error) from None


def notify(notice: str) -> None:
    """Tells the user at once of a choice that was made in reading their input."""
    logging.getLogger("unanchor").warning(notice)
    if notice not in (collected := _notices.get([])):
        collected.append(notice)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Gathers what `notify` says, so that it can be kept with the results that it bears on."""
    token = _notices.set([])
    try:
        yield _notices.get()
    finally:
        _notices.reset(token)
