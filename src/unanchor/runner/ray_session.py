"""Connects to a Ray cluster, or starts one that nothing can reach and that reaches nothing."""

import logging
import os
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import SplitResult, urlsplit

from unanchor.errors import UnanchorError

_CONNECT_SECONDS = 5
_OBJECT_STORE_BYTES = 100_000_000  # only prompts and replies pass through it
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_LOOPBACK_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is Ray's switch between loopback and the machine's outward address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# With a count given, Ray does not go on to ask a cloud's metadata service about TPUs.
NO_TPUS = {"TPU": 0.0}


def require_ray_extra() -> None:
    if find_spec("ray") is None:
        raise UnanchorError(
            '--ray needs the ray extra. In your clone of unanchor, run: pip install ".[local,ray]"'
        )


@contextmanager
def loopback_only() -> Iterator[None]:
    """Nodes started in here listen on loopback, and call no address beyond it."""
    with ExitStack() as patches:
        patches.enter_context(patch.dict(os.environ, _LOOPBACK_SETTINGS))
        patches.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
        # Even with the dashboard and usage statistics off, Ray's API server asks the metadata
        # addresses which cloud it is in. Tasks do not need that server, so it is never started.
        # If a later Ray renames it, `patch` fails rather than let the requests out.
        patches.enter_context(patch("ray._private.node.Node.start_api_server"))
        yield


@contextmanager
def ray_session(address: str) -> Iterator[None]:
    parts = urlsplit(address if "//" in address else f"//{address}")
    with ExitStack() as stack:
        if address == "local" or parts.hostname in _LOOPBACK_NAMES:
            stack.enter_context(loopback_only())
        import ray

        if not ray.is_initialized():
            # Linux ends Ray's processes with the thread that started them, and a round's thread
            # ends with the round.
            starter = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(ray.shutdown)
            starter.submit(_connect, address, parts).result()
        yield


def _connect(address: str, parts: SplitResult) -> None:
    import ray

    try:
        if address == "local":
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=_OBJECT_STORE_BYTES,
                resources=NO_TPUS,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
            return
        if address != "auto":
            # Ray itself would keep retrying a wrong address for many minutes.
            if not (parts.hostname and parts.port):
                raise ValueError("it has no port")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:  # which is what Ray raises when a node is slow to start
        cause = str(error).strip().partition("\n")[0]
        raise UnanchorError(
            f"--ray {address}: no cluster there ({cause}). Give the head node's HOST:PORT, "
            "'auto' on one of its nodes, or 'local' to start one."
        ) from None
