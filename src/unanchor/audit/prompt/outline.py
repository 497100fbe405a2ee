"""The prompt in pieces, each with the number that it shows, for the report to shade."""

import re
from collections.abc import Collection, Iterator

from unanchor.audit.prompt.case import Case
from unanchor.inputs import column_key

Piece = tuple[str, str | None]


def outline(case: Case, varied: Collection[str]) -> list[tuple[str, list[Piece]]]:
    template = case.template
    return [
        (speaker, [piece for piece in _pieces(case, holder, text, varied) if piece[0]])
        for holder, (speaker, text) in enumerate(
            zip(template.speakers(), template.texts(), strict=True)
        )
        if text
    ]


def _pieces(case: Case, holder: int, text: str, varied: Collection[str]) -> Iterator[Piece]:
    spans = [
        (site.numeral.start, site.numeral.end, site.name)
        for site in case.sites
        if site.holder == holder and site.name in varied
    ]
    for slot in case.template.syntax.placeholder.finditer(text):
        words = {column_key(slot[0].strip("{} ")), *re.findall(r"[\w.\[\]]+", slot[0].lower())}
        spans += [(*slot.span(), name) for name in varied if column_key(name) in words][:1]
    position = 0
    for start, end, name in sorted(spans):
        yield text[position:start], None
        yield text[start:end], name
        position = end
    yield text[position:], None
