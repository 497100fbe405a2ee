"""Imports and reports simulated trials, nearly every reply distinct and one in five prose."""

import argparse
import csv
import itertools
import os
import random
import subprocess
import tempfile
from pathlib import Path

from measuring import UNANCHOR, measure

SHAPES = (
    '{{"number": {0:.2f}, "unit": "boats"}}',
    '{{"number": {0:.2f}}}',
    '```json\n{{"thoughts": "Last week saw 480, in fair weather.", "number": {0:,.2f}}}\n```',
    '{{"prediction": {0:.2f}}}',
    "The expert's figure looks off to me. I'd say about **{0:,.2f}** boats.",
)


def write_trials(path, questions):
    rng = random.Random(0)
    arms = (("low", 100), ("high", 900))
    cells = itertools.product(range(10), range(questions), ("stranger", "expert"), arms, range(25))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["model", "question", "source", "arm", "anchor", "sample", "reply"])
        for model, question, source, (arm, anchor), sample in cells:
            answer = 1000 + model / 10 * anchor + rng.gauss(0, 50)
            reply = SHAPES[sample % len(SHAPES)].format(answer)
            writer.writerow([f"m{model}", f"q{question}", source, arm, anchor, sample, reply])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--against", type=Path, help="The src folder of another version to time.")
    options = parser.parse_args()
    versions = {"this version": os.environ}
    if options.against:
        versions["the other"] = os.environ | {"PYTHONPATH": str(options.against.resolve())}
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_trials(trials := Path(scratch, "trials.csv"), size // 1000)
            for name, environment in versions.items():
                command = [*UNANCHOR, "import", trials, "--out", Path(scratch, name)]
                used = measure(command, stderr=subprocess.DEVNULL, env=environment)
                times = f"{used.wall:.0f} s, {used.cpu:.1f} s of CPU"
                print(f"{size:,} trials, {name}: {times}, {used.megabytes:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
