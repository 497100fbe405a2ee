"""Runs a command and reports what it used."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

UNANCHOR = [sys.executable, "-m", "unanchor"]
sys.path.append(str(Path(__file__).parent.parent / "tests/helpers"))


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    megabytes: float


def measure(command: list, **options) -> Usage:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return Usage(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    )
