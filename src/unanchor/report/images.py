"""Figures as SVG, PNG or PDF."""

import textwrap
from base64 import b64encode

import vl_convert

from unanchor.report.parts import Figure, Spec

WIDE, NARROW = 680, 330


def svg(figure: Figure) -> bytes:
    return _as_svg(_titled(figure))


def png(figure: Figure) -> bytes:
    return vl_convert.vegalite_to_png(_titled(figure), scale=3, allowed_base_urls=[])


def pdf(figure: Figure) -> bytes:
    return vl_convert.vegalite_to_pdf(_titled(figure), allowed_base_urls=[])


def data_url(figure: Figure, *, narrow: bool = False) -> str:
    image = _as_svg(figure.spec(NARROW if narrow else WIDE))
    return f"data:image/svg+xml;base64,{b64encode(image).decode()}"


def _titled(figure: Figure) -> Spec:
    """A saved figure travels without the page, so it carries its own title and note."""
    title = {"text": figure.title, "subtitle": textwrap.wrap(figure.note, 110), "anchor": "start"}
    return figure.spec(WIDE) | {"title": title}


def _as_svg(spec: Spec) -> bytes:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
