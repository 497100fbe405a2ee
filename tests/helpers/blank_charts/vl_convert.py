"""Stands in for vl-convert, which takes over a second to start for each page."""


def vegalite_to_svg(spec, **_):
    return '<svg xmlns="http://www.w3.org/2000/svg"/>'
