"""report.html: one file, with no script and nothing fetched."""

import logging
from base64 import b64encode
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unanchor import wording
from unanchor.files import replacing
from unanchor.report import images
from unanchor.report.parts import Figure

FILE_NAME = "report.html"
_MOST_TABLE_ROWS = 300

log = logging.getLogger("unanchor")


def write_page(path: Path, template: str, **context: Any) -> Path:
    def data_url(figure: Figure, *, narrow: bool = False) -> str:
        image = renderer.draw(figure.spec(images.NARROW if narrow else images.WIDE), "svg")
        return f"data:image/svg+xml;base64,{b64encode(image).decode()}"

    environment = Environment(
        loader=PackageLoader("unanchor.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        wording=wording, data_url=data_url, most_rows=_MOST_TABLE_ROWS, version=version("unanchor")
    )
    with images.renderer() as renderer:
        page = wording.printable(environment.get_template(template).render(context))
    if renderer.has_failed:
        log.warning("%s The page has every table.", images.NOT_DRAWN)
    with replacing(path) as file:
        file.write(page.encode())
    return path
