"""report.html: one file, with no script and nothing fetched."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from unanchor import wording
from unanchor.files import replacing
from unanchor.report.images import data_url

FILE_NAME = "report.html"
_MOST_TABLE_ROWS = 300


def write_page(path: Path, template: str, **context: Any) -> Path:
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
    page = wording.printable(environment.get_template(template).render(context))
    with replacing(path) as file:
        file.write(page.encode())
    return path
