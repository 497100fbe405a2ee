"""How long `unanchor --help` takes, beside an empty Python."""

import sys
from statistics import median

from measuring import UNANCHOR, measure

for name, command in (("python", [sys.executable, "-c", ""]), ("--help", [*UNANCHOR, "--help"])):
    print(f"{name}: {median(measure(command).wall for _ in range(15)):.3f} s")
