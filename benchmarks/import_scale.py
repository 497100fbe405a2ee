"""Imports and reports 100,000 and 1,000,000 simulated trials, every reply distinct."""

import csv
import itertools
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


with tempfile.TemporaryDirectory() as scratch:
    seconds = []
    for questions in (100, 1000):
        trials, out = Path(scratch, "trials.csv"), Path(scratch, str(questions))
        write_trials(trials, questions)
        usage = measure([*UNANCHOR, "import", trials, "--out", out], stderr=subprocess.DEVNULL)
        page = (out / "report.html").stat().st_size / 1e6
        used = f"{usage.wall:.0f} s, {usage.megabytes:,.0f} MB"
        print(f"{questions * 1000:,} trials: {used}, page {page:.1f} MB")
        seconds.append(usage.wall)
    print(f"ten times the trials took {seconds[1] / seconds[0]:.1f} times as long")
