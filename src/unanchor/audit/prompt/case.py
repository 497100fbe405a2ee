"""One case of an audit, and the places in it where a number can be rewritten."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from unanchor.audit.prompt.template import Script, Template
from unanchor.errors import UnanchorError
from unanchor.inputs.values import column_key
from unanchor.numerals import Numeral


@dataclass(frozen=True, eq=False, slots=True)
class Site:
    """A number where it stands."""

    holder: int | str  # a position among the template's texts, or a column's key
    numeral: Numeral
    name: str  # such as `asking`, `order.total`, `typical_range_2` or `message.want`
    within: tuple[str, ...] = ()  # the names of the texts and objects around it, innermost first
    key: str = ""  # the JSON key that it is the value of
    path: str = ""  # to the JSON value that holds it
    in_prose: bool = False  # part of a sentence, and not the value of a column or a label
    lead: tuple[str, ...] = ()  # the words that lead up to it, in lower case and without fillers
    heading: str = ""  # the first word of the label that starts its line, in lower case

    @property
    def value(self) -> float:
        """In full: 250,000 for the 250 of "250k"."""
        return self.numeral.value * self.numeral.multiple

    def write(self, value: float) -> str:
        return self.numeral.write(round(value / self.numeral.multiple, 9))


SitesByCase = dict[str, list[Site]]
Edits = Mapping[Site, str]  # the text to put in each number's place


@dataclass(frozen=True)
class Case:
    id: str
    template: Template
    cells: Mapping[str, str] = field(default_factory=dict)  # by column key
    sites: Sequence[Site] = ()
    truth: float | str | None = None
    # What a cell's text stands for, where the template computes with it.
    value_of: Callable[[str, str], object] = lambda column, text: text
    group: str = ""  # which of a log's several prompts it belongs to; each is judged by itself
    row: int = 0  # among a table's cases, from 1

    @property
    def place(self) -> str:
        """Where it stands in its file. Unlike an `id`, that is no text of the case."""
        return f"case {self.row}" if self.row else self.id

    def text(self, holder: int | str) -> str:
        return self.cells[holder] if isinstance(holder, str) else self._spoken[holder][1]

    def speaker(self, holder: int | str) -> str:
        """Whose text this is: a message's role, or the key of a column."""
        return holder if isinstance(holder, str) else self._spoken[holder][0]

    @cached_property
    def _spoken(self) -> list[tuple[str, str]]:
        return list(zip(self.template.speakers(), self.template.texts(), strict=True))

    def edited(self, edits: Edits) -> "Case":
        """With only those spans changed. The sites no longer fit, and are dropped."""
        texts: dict[int | str, str] = {}
        for site in sorted(edits, key=lambda site: site.numeral.start, reverse=True):
            text, numeral = texts.get(site.holder) or self.text(site.holder), site.numeral
            texts[site.holder] = text[: numeral.start] + edits[site] + text[numeral.end :]
        template = self.template
        if own := {holder: text for holder, text in texts.items() if isinstance(holder, int)}:
            template = template.with_edits(own)
        cells = {column: texts.get(column, text) for column, text in self.cells.items()}
        return replace(self, template=template, cells=cells, sites=())

    def script(self) -> Script:
        return self.filled().script({})

    def filled(self) -> Template:
        try:
            values = {column: self.value_of(column, text) for column, text in self.cells.items()}
            return self.template.filled(values)
        except UnanchorError as error:
            raise UnanchorError(f"{self.id}: {error}") from None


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
