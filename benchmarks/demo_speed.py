"""Times the whole of `unanchor run demo`, in turns with the same command of an earlier commit.

Usage, in a clone: python benchmarks/demo_speed.py COMMIT [TURNS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import UNANCHOR, Usage, measure

ROOT = Path(__file__).resolve().parent.parent


def run_demo(source: Path) -> Usage:
    with tempfile.TemporaryDirectory() as out:
        command = [*UNANCHOR, "run", "demo", "--out", out]
        environment = os.environ | {"PYTHONPATH": str(source / "src")}
        return measure(command, env=environment, stderr=subprocess.DEVNULL)


def main(commit: str, count: str = "3") -> None:
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "-xC", earlier], input=archive, check=True)
        turns = [(run_demo(Path(earlier)), run_demo(ROOT)) for _ in range(int(count))]
    for name, runs in zip((commit, "this one"), zip(*turns, strict=True), strict=True):
        walls = ", ".join(f"{run.wall:.1f}" for run in runs)
        cpu, peak = median(run.cpu for run in runs), max(run.megabytes for run in runs)
        print(f"{name}: {walls} s; {cpu:.1f} CPU seconds; {peak:,.0f} MB")
    print(f"median speed-up: {median(then.wall / now.wall for then, now in turns):.2f}×")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
