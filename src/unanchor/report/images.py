"""Draws figures as SVG, PNG or PDF. None carries its title: a page or a paper sets its own.

vl-convert ends its whole process when it cannot reserve memory, so it gets one of its own, and a
verdict outlives its charts. That process runs this file, which therefore imports no other.
"""

import json
import sys
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO, Any

# The narrow width suits a phone, and gives 9-point text in a paper's 85 mm column.
WIDE, NARROW = 680, 330
NOT_DRAWN = "The charts could not be drawn, perhaps because memory is limited (`ulimit -v`)."


class Renderer:
    def __init__(self, requests: IO[bytes], images: IO[bytes]) -> None:
        self._requests, self._images = requests, images
        self.has_failed = False

    def draw(self, spec: dict[str, Any], form: str) -> bytes:
        """The image of a Vega-Lite specification, which is empty if the renderer has failed."""
        with suppress(OSError):
            self._requests.write(json.dumps([spec, form]).encode() + b"\n")
            self._requests.flush()
        line = self._images.readline()
        if line.endswith(b"\n"):
            return b64decode(line)
        self.has_failed = True
        return b""


@contextmanager
def renderer() -> Iterator[Renderer]:
    with Popen([sys.executable, "-P", __file__], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
        assert child.stdin and child.stdout
        try:
            yield Renderer(child.stdin, child.stdout)
        finally:
            with suppress(OSError):  # it may still hold a request that nobody will read
                child.stdin.close()


def _serve() -> None:
    import vl_convert

    for line in sys.stdin.buffer:
        spec, form = json.loads(line)
        if form == "svg":
            image = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
        elif form == "png":
            image = vl_convert.vegalite_to_png(spec, scale=4, allowed_base_urls=[])
        else:
            image = vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
        print(b64encode(image).decode(), flush=True)


if __name__ == "__main__":
    _serve()
