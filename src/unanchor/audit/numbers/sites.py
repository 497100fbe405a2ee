"""Finds and names the numbers in a template's own text, in free text and in JSON."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain

from unanchor.audit.prompt.case import Site
from unanchor.audit.prompt.syntaxes import VERBATIM, Syntax
from unanchor.audit.prompt.template import Template
from unanchor.json_path import Step, path_text
from unanchor.numerals import (
    DecimalMark,
    Numeral,
    cell_numeral,
    find_numerals,
    parse_number,
    spelled_numerals,
)
from unanchor.wording import without_keys

_FILLER = {
    *("a", "an", "the", "is", "are", "was", "were", "of", "to", "at", "for", "and", "or"),
    *("about", "around", "from", "between", "in", "on", "by", "it", "this", "be", "usually"),
}
_NAME_WORDS, _LEAD_WORDS = 2, 6
_CLAUSE_END = re.compile(r"[\n;.!?,](?:(?<=[\n;])|\s)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ion|ed|es|[es])\b")
_AFTER_A_LABEL = re.compile(r"(?:[:=>|]|# .*\n)[\s*\"'\[]*(?:[^\w\s] ?|[A-Z]{3} ?)?\Z")
_HEADING = re.compile(r"\W{0,8}([^\W\d]{1,30}+)[^:\n]{0,30}:")
_AFTER_A_KEY = re.compile(r"[\"'](\w[^\"'\n]{0,60}?)\\?[\"']\s*:[\s\[]*[\"']?[^\w\s]?\Z")
_BETWEEN_ITEMS = re.compile(r"[%k\"']?\s?[$€£¥]?(?:,\s*|,?\s(?:and|or)\s)[\"']?[$€£¥]?")
_OWN_WORD = re.compile(r"[ ]?(?!and\b|or\b)[^\W\d_]{2}")
_NAMING_KEY = re.compile(r"(?:^|_)(?:id|zip|code|phone|sku|timestamp)$|[a-z]Id$")
_JSON_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"(?P<colon>\s*:)?|-?\d[\d.eE+-]*|[][{},]')
_QUOTED_ESCAPE = re.compile(r"\\(?:[nt]|u[0-9a-f]{4})")
_ESCAPE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.")


def template_sites(
    template: Template, taken: Collection[str], decimal: DecimalMark | None
) -> list[Site]:
    """Each is named after the words before it, such as `asking_price`, and numbered if repeated."""
    sites, uses, speakers = [], Counter(taken), template.speakers()
    for site in literal_sites(template, decimal):
        kind = site.numeral.kind
        label = site.name if kind == "quantity" else f"{site.name}_{kind}"
        uses[label] += 1
        name = label if uses[label] == 1 else f"{label}_{uses[label]}"
        sites.append(replace(site, name=name, within=(f"{speakers[int(site.holder)]}_text",)))
    return sites


def literal_sites(template: Template, decimal: DecimalMark | None) -> list[Site]:
    """Returns the numbers in a template's own text, whose names may repeat."""
    held = enumerate(zip(template.speakers(), template.texts(), strict=True))
    return [site for n, said in held for site in _sites_in(template.syntax, n, *said, decimal)]


@lru_cache(maxsize=64)  # requests share a long system message
def _sites_in(
    syntax: Syntax, holder: int, speaker: str, text: str, decimal: DecimalMark | None
) -> list[Site]:
    parts = [text] if syntax is VERBATIM else syntax.split(text)
    if speaker == "tool" and len(parts) == 1 and is_json(text):
        return [
            replace(site, name="_".join(_words(site.key or site.name)[-3:]) or "number")
            for site in json_sites(holder, text, "", decimal)
        ]
    if speaker == "system":  # a key's digits would go into fix.json, with its letters as labels
        parts = [without_keys(part, "\n") for part in parts]
    literals = list(zip(parts, accumulate(map(len, parts), initial=0), strict=False))[::2]
    return [site for part, start in literals for site in text_sites(holder, part, decimal, start)]


def text_sites(
    holder: int | str, text: str, decimal: DecimalMark | None, offset: int = 0
) -> Iterator[Site]:
    """`text` starts at `offset` in its holder."""
    # JSON that is quoted in a text writes a line break before 500 as \n500.
    text = _QUOTED_ESCAPE.sub(_blanked, text)
    site, is_listed = None, False
    numerals = [*find_numerals(text, decimal), *spelled_numerals(text)]
    for numeral in sorted(numerals, key=lambda numeral: numeral.start):
        before = text[max(0, numeral.start - 80) : numeral.start]
        after = text[numeral.end : numeral.end + 40]
        # A list's label is that of all its items, but "Area: 50, 3 rooms" is no list.
        if (
            site
            and site.numeral.kind == numeral.kind == "quantity"
            and _BETWEEN_ITEMS.fullmatch(text, site.numeral.end - offset, numeral.start)
            and (is_listed or not _OWN_WORD.match(after))
        ):
            site, is_listed = replace(site, numeral=_moved(numeral, offset)), True
        else:
            is_labelled, is_listed = bool(_AFTER_A_LABEL.search(before)), False
            key = is_labelled and _AFTER_A_KEY.search(before)
            if not (words := _words(clause := _last_clause(before))):
                words = _words(re.split(r"[\n;.!?,]", after)[0])[:_NAME_WORDS]
                clause = " ".join(words)
            heading = _HEADING.match(text, text.rfind("\n", 0, numeral.start) + 1)
            site = Site(
                holder,
                _moved(numeral, offset),
                "_".join(words[-_NAME_WORDS:]) or "number",
                key=key[1] if key else "",
                in_prose=not is_labelled,
                lead=_stems(clause),
                heading=heading[1].lower() if heading else "",
            )
        yield site


def lead_of(before: str) -> tuple[str, ...]:
    """Returns the last words of the clause that a text ends in, without case, ending or markup."""
    return _stems(_last_clause(before))


def _stems(clause: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_stems_in, clause.split())))[-_LEAD_WORDS:]


@lru_cache(maxsize=4096)
def _stems_in(word: str) -> list[str]:
    return [_ENDING.sub("", part) for part in _words(_HUMP.sub(" ", word))]


def is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and bool(json.loads(text))
    except (ValueError, RecursionError):
        return False


def json_sites(
    holder: int | str, text: str, root: str, decimal: DecimalMark | None
) -> Iterator[Site]:
    """Each is named by its path, such as `order.lines[0].price`."""
    steps: list[Step] = []
    for token in _JSON_TOKEN.finditer(text):
        if token["colon"]:
            steps[-1] = token["string"]
        elif token[0] in ("{", "["):
            steps.append(0 if token[0] == "[" else "")
        elif token[0] in ("}", "]"):
            steps.pop()
        elif token[0] == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else ""
        else:
            yield from _leaf_sites(holder, token, root, steps, decimal)


def _leaf_sites(
    holder: int | str,
    token: re.Match[str],
    root: str,
    steps: list[Step],
    decimal: DecimalMark | None,
) -> Iterator[Site]:
    paths = [path_text([root, *steps[:depth]]) for depth in range(len(steps), -1, -1)]
    key = next((step for step in reversed(steps) if isinstance(step, str)), "")
    is_string = token["string"] is not None
    text = _ESCAPE.sub(_blanked, token["string"]) if is_string else token[0]
    start = token.start() + is_string
    mark = decimal if is_string else "point"
    if parse_number(text) is not None and (numeral := cell_numeral(text, mark)):
        if _NAMING_KEY.search(key) or (key.endswith(("_at", "At")) and numeral.value > 1e9):
            numeral = replace(numeral, kind="name")
        path, *within = paths
        yield Site(
            holder, _moved(numeral, start), path, tuple(within), key, path, lead=lead_of(path)
        )
        return
    for site in text_sites(holder, text, mark, start):
        name = f"{paths[0]}.{site.name}"
        if len(text.split()) <= 2:  # the key is the label of "1,500 units"
            site = replace(site, lead=lead_of(paths[0]), in_prose=False)
        yield replace(site, name=name, within=tuple(paths), path=paths[0], heading=key.lower())


def _blanked(escape: re.Match[str]) -> str:
    return " " * len(escape[0])


def _moved(numeral: Numeral, offset: int) -> Numeral:
    start, end = numeral.start + offset, numeral.end + offset
    return replace(numeral, start=start, end=end) if offset else numeral


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLER]


def _last_clause(before: str) -> str:
    """A label that ends its line, like a heading, leads up to what starts the next."""
    *_, earlier, clause = _CLAUSE_END.split(f"\n{before}")
    is_heading = earlier.startswith("#") or earlier.rstrip("* \r").endswith((":", ">"))
    return earlier if is_heading and not _WORD.search(clause) else clause
