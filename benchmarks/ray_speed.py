"""Two one-thread Ray workers against one, on the study `hints`, with model loading and without."""

import os
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from measuring import UNANCHOR, measure
from ray_cluster import cluster_of

MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"

figures = []
for workers in (1, 2):
    with cluster_of(workers) as (address, _), tempfile.TemporaryDirectory() as out:
        command = [*UNANCHOR, "run", "hints", "--model", MODEL, "--ray", address, "--out", out]
        wall = measure(command, stderr=subprocess.DEVNULL).wall
        with closing(sqlite3.connect(f"{out}/store.sqlite")) as store:
            arrivals = [at for (at,) in store.execute("SELECT received FROM replies ORDER BY 1")]
    # Timed from a fifth of the way in, by when every worker has loaded its model.
    warm = arrivals[-1] - arrivals[len(arrivals) // 5 - 1]
    print(f"{workers} workers: {wall:.0f} s in all, {warm:.0f} s for the last four fifths")
    figures.append((wall, warm))
overall, when_warm = (one / two for one, two in zip(*figures, strict=True))
print(f"speed-up: {overall:.2f}× in all, {when_warm:.2f}× warm")


def plain_run(_):
    with tempfile.TemporaryDirectory() as out:
        command = [*UNANCHOR, "run", "demo", "--out", out]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        return measure(command, stderr=subprocess.DEVNULL, env=one_thread).wall


# Cores that share memory slow each other down, whatever hands out the work.
with ThreadPoolExecutor(2) as pool:
    alone, side_by_side = plain_run(0), max(pool.map(plain_run, range(2)))
print(f"two plain processes without Ray: {2 * alone / side_by_side:.2f}×")
