import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from unanchor.errors import UnanchorError

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


def record(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="What starts your application.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The file to which the requests are added.")
    ] = Path("calls.jsonl"),
) -> None:
    """Run an application and save its requests to models, for audit."""
    from unanchor.audit.logs.recorder import recording

    with recording(out) as variables:
        code = _run(command, os.environ | variables)
    os._exit(code)  # `main` would take some of the command's codes for its own


def _run(command: list[str], variables: dict[str, str]) -> int:
    """Runs the command to its end, and returns its exit code as a shell would."""
    try:
        process = subprocess.Popen(command, env=variables, close_fds=False)
    except OSError as error:
        raise UnanchorError(
            f"{command[0]}: cannot be run ({error.strerror}). Write the command after --, as in: "
            "unanchor record -- python app.py"
        ) from None

    def pass_on(number: int, _: object) -> None:
        # A terminal has sent Ctrl-C to the command already.
        if not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _owns_a_terminal()):
            process.send_signal(number)

    for each in signal.Signals:
        if each.name in _PASSED_ON:
            signal.signal(each, pass_on)
    code = process.wait()
    return code if code >= 0 else 128 - code


def _owns_a_terminal() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return os.name == "nt"
