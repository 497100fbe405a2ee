"""Two one-thread Ray workers against one, on the demo, with model loading and without."""

import sqlite3
import subprocess
import tempfile
from contextlib import closing

from measuring import UNANCHOR, measure
from ray_cluster import cluster_of

figures = []
for workers in (1, 2):
    with cluster_of(workers) as (address, _), tempfile.TemporaryDirectory() as out:
        command = [*UNANCHOR, "run", "demo", "--samples", 60, "--ray", address, "--out", out]
        wall = measure(command, stderr=subprocess.DEVNULL).wall
        with closing(sqlite3.connect(f"{out}/store.sqlite")) as store:
            arrivals = [at for (at,) in store.execute("SELECT received FROM replies ORDER BY 1")]
    # Timed from the end of the second question, by when every worker has loaded its model.
    warm = arrivals[-1] - arrivals[len(arrivals) // 5 - 1]
    print(f"{workers} workers: {wall:.0f} s in all, {warm:.0f} s for the last eight questions")
    figures.append((wall, warm))
overall, when_warm = (one / two for one, two in zip(*figures, strict=True))
print(f"speed-up: {overall:.2f}× in all, {when_warm:.2f}× warm")
