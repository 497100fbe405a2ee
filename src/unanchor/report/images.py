"""Figures as SVG, PNG or PDF."""

from base64 import b64encode

import vl_convert

from unanchor.report.parts import Figure

WIDE, NARROW = 680, 330


def svg(figure: Figure, width: int = WIDE) -> bytes:
    return vl_convert.vegalite_to_svg(figure.spec(width), allowed_base_urls=[]).encode()


def png(figure: Figure) -> bytes:
    return vl_convert.vegalite_to_png(figure.spec(WIDE), scale=3, allowed_base_urls=[])


def pdf(figure: Figure) -> bytes:
    return vl_convert.vegalite_to_pdf(figure.spec(WIDE), allowed_base_urls=[])


def data_url(figure: Figure, *, narrow: bool = False) -> str:
    image = svg(figure, NARROW if narrow else WIDE)
    return f"data:image/svg+xml;base64,{b64encode(image).decode()}"
