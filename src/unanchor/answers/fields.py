"""Lists a reply's fields by path: in JSON however broken, labelled lines, results and calls."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from unanchor.answers.markup import simplify_characters
from unanchor.records import ToolCall

Path = tuple[str | int, ...]
TOOL = "tool:"
OUTSIDE = -1


class Field(NamedTuple):
    path: Path
    value: str | float | bool | None  # a number in a text stays as it was written
    is_quoted: bool = True
    is_complete: bool = True
    document: int = 0  # where its outermost object opens, or OUTSIDE
    end: int = 0  # of its value in the text
    unit: str = ""  # the "millions" of "Estimate (millions): 2.7"

    @property
    def name(self) -> str:
        """The path as users write it: `lines[1].amount`."""
        parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return "".join(parts).removeprefix(".")

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(plain_name(part) for part in self.path if isinstance(part, str))


@dataclass(slots=True)
class _Container:
    start: int
    path: Path
    is_list: bool
    children: int = 0


_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    r"""(?=["'\\{}\[\],])
    (?: \\?(?P<quote>["']) (?P<key>[^"'\\\n]{1,60}+) \\?(?P=quote) [ ]{0,9} :
      | (?P<open>[{\[]) (?: \s{0,40} (?P<first_bare_key>[A-Za-z_]\w{0,40}+) [ ]?: )?
      | , \s{0,40} (?P<bare_key>[A-Za-z_]\w{0,40}+) [ ]?:
      | (?P<close>[}\]]) )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    rf"""\s{{0,40}}+ (?!\\?"[^"\n]{{1,60}}"[ ]?:)
    (?: (?P<container> \{{ | \[(?!\() )
      | (?P<string> {_STRING} ) (?=[ ]{{0,9}}[,}}\n])
      | \\?" (?P<double>(?:[^"\\\n]|\\[^"]){{0,2000}}+) (?P<double_end>\\?"|\n)?
      | '    (?P<single>[^'\n]{{0,2000}}+) (?P<single_end>['\n])?
      | (?P<bare> (?: [^,}}\n"/\#] | /(?![/*]) | ,(?=[ ]?-?\d) ){{0,2000}}+ )
        (?P<bare_end> [}}\n"/\#] | ,[\s\S] )? )""",
    re.VERBOSE,
)
_FLAT_LIST = re.compile(rf'\[(?:{_STRING}|[^\[\]{{}}":]++)*+\]')
_ITEM = re.compile(rf"""{_STRING}|'[^'\n]*+'|[^\s,\[\]"][^,\]"]*+""")
_LITERALS = {"true": True, "false": False, "null": None, "none": None}
_NAME = r"[^\W\d_][\w'/-]{0,30}+(?:[ ][\w'/-]{1,30}+){0,4}"
_LABELLED_LINE = re.compile(
    rf"""(?: ^ [^\w\n]{{0,8}} (?:\d{{1,2}}[.)][ ])? | (?<=[,;|.][ ]) (?=[A-Z]) )
        (?P<name>{_NAME}) (?:[ ]?\((?P<unit>[^()\n]{{1,40}})\))? [ ]? (?: :(?!//) | [ ]\|(?=[ ]) )
        [ ]*+ (?: \n{{1,2}} (?!\W{{0,8}}{_NAME}:) )?
        (?P<value> [^\n]{{1,2000}}? ) (?= [ |]*+$ | [,;|.][ ](?=[A-Z]){_NAME}:[ ] )
      | <(?P<tag>[a-z_]{{1,40}})> \s*+ (?P<tagged>[^<>]{{1,2000}}+) </(?P=tag)>""",
    re.VERBOSE | re.MULTILINE,
)
_EMPHASIS = re.compile(r"\*{2,}|`|(?<!\w)__|__(?!\w)")
_PATH_PART = re.compile(r"\[(\d{1,9})\]|([^.\[\]]+)")
_SEPARATORS = re.compile(r"[\s_:*-]+")
_DEEPEST = 20
_MOST_LEAVES = 10_000


@lru_cache(maxsize=4096)
def plain_name(key: str) -> str:
    """`finalAnswer`, `final_answer` and `Final answer:` are one name."""
    return _SEPARATORS.sub("", key.lower())


@lru_cache(maxsize=4096)
def plain_path(name: str) -> tuple[str, ...]:
    """The steps of a path, such that `Lines[1].amount` equals `lines.1.amount`."""
    return tuple(index or plain_name(key) for index, key in _PATH_PART.findall(name))


def json_fields(text: str) -> list[Field]:
    fields: list[Field] = []
    opened: list[_Container] = []
    key: Path = ()  # of the container that is about to open
    whole, position = text.strip(), 0
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["close"] and opened:
            opened.pop()
        elif token["open"]:
            path = _path_within(opened, key)
            items = _FLAT_LIST.match(text, token.start())
            is_under_key = key or (opened and any(isinstance(step, str) for step in path))
            if items and (is_under_key or items[0] == whole):  # not a citation such as [1]
                fields += _items(items, path, opened[0].start if opened else OUTSIDE)
                position = items.end()
                key = ()
                continue
            opened.append(_Container(token.start(), path, token["open"] == "["))
        key = ()
        if written := token["key"] or token["first_bare_key"] or (opened and token["bare_key"]):
            value = _VALUE.match(text, position)
            if value and value["container"]:
                key = (written,)
                continue
            path = (*opened[-1].path, written) if opened else (written,)
            fields.append(_field(path, value, opened[0].start if opened else OUTSIDE, position))
            if value and value["string"]:  # skipped, with any keys and braces that it quotes
                position = value.end()
    return fields


def _path_within(opened: list[_Container], key: Path) -> Path:
    if not opened:
        return key
    parent = opened[-1]
    if parent.is_list and not key:
        key = (parent.children,)
        parent.children += 1
    return (parent.path + key)[:_DEEPEST]


def _items(items: re.Match[str], path: Path, document: int) -> Iterator[Field]:
    for index, item in enumerate(_ITEM.findall(items[0])):
        is_quoted = item[0] in "\"'"
        value = _unquoted(item) if is_quoted else _bare(item)
        yield Field((*path, index), value, is_quoted, True, document, items.end())


def _field(path: Path, value: re.Match[str] | None, document: int, start: int) -> Field:
    if value is None:  # the next key follows at once
        return Field(path, "", False, True, document, start)
    if value["string"]:
        return Field(path, _unquoted(value["string"]), True, True, document, value.end())
    kind = next(kind for kind in ("bare", "double", "single") if value[kind] is not None)
    is_complete = value[f"{kind}_end"] is not None or value.end() < len(value.string) - 1
    held = _bare(value[kind]) if kind == "bare" else value[kind].strip()
    return Field(path, held, kind != "bare", is_complete, document, value.end(kind))


def _bare(text: str) -> str | bool | None:
    return _LITERALS.get(text.strip().lower(), text.strip())


def _unquoted(string: str) -> str:
    if "\\" in string:
        with suppress(ValueError):
            return simplify_characters(json.loads(string)).strip()
    return string[1:-1].strip()


def line_fields(text: str, cut_off: bool) -> list[Field]:
    """`Payout: $400`, a table's `| Payout | $400 |` and `<payout>400</payout>`."""
    text = _EMPHASIS.sub("", text)
    return [
        Field(
            (found["tag"] or found["name"].lower().replace(" ", "_"),),
            (found["tagged"] or found["value"]).strip(),
            is_complete=not cut_off or bool(found["tag"]) or found.end() < len(text),
            document=OUTSIDE,
            end=found.end(),
            unit=found["unit"] or "",
        )
        for found in _LABELLED_LINE.finditer(text)
    ]


def result_fields(result: Any) -> list[Field]:
    return list(islice(_leaves(result, ()), _MOST_LEAVES))


def _leaves(value: Any, path: Path) -> Iterator[Field]:
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, (*path, step))
    else:
        yield Field(path, simplify_characters(value).strip() if isinstance(value, str) else value)


def call_fields(calls: Sequence[ToolCall]) -> list[Field]:
    """`tool:pay` and `tool:pay.amount`; for a tool called twice, `tool:pay[1].amount`."""
    total, seen = Counter(call.name for call in calls), Counter[str]()
    fields = [Field((TOOL + name,), True) for name in total]
    for call in calls:
        tool: Path = (TOOL + call.name, seen[call.name])[: 1 if total[call.name] == 1 else 2]
        seen[call.name] += 1
        arguments = json_fields(simplify_characters(call.arguments))
        fields += [field._replace(path=tool + field.path, end=0) for field in arguments]
    return fields
