"""The errors that users see. Each message names the place, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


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
