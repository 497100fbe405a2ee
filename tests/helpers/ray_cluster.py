"""A Ray cluster of one-core nodes on loopback. Run as a script, it serves until its input ends.

It prints its address; a line of input then kills its last node.
"""

import subprocess
import sys
from contextlib import contextmanager

from unanchor.runner.ray_session import NO_TPUS, loopback_only


@contextmanager
def cluster_of(nodes, gpus_each=0):
    """Ray takes the count of GPUs on trust."""
    command = [sys.executable, __file__, str(nodes), str(gpus_each)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def kill_last_node():
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "killed\n"

        yield process.stdout.readline().strip(), kill_last_node


def serve(nodes, gpus):
    with loopback_only():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        started = [
            cluster.add_node(num_cpus=1, num_gpus=gpus, include_dashboard=False, resources=NO_TPUS)
            for _ in range(nodes)
        ]
        print(cluster.address, flush=True)
        for _ in sys.stdin:
            cluster.remove_node(started.pop(), allow_graceful=False)
            print("killed", flush=True)
        cluster.shutdown()


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
