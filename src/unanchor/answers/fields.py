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

from unanchor.answers.text import cue, preferring, simplify_characters
from unanchor.json_path import ANY, Steps, leaves, parse_path, path_text
from unanchor.records import ToolCall

TOOL = "tool:"
OUTSIDE = -1


class Field(NamedTuple):
    path: Steps
    value: str | float | bool | None  # a number in a text stays as it was written
    is_quoted: bool = True
    is_complete: bool = True
    document: int = 0  # where its outermost object opens, or OUTSIDE
    end: int = 0  # of its value in the text
    unit: str = ""  # the "millions" of "Estimate (millions): 2.7"

    @property
    def name(self) -> str:
        """The path as users write it: `lines[1].amount`."""
        return path_text(self.path)

    @property
    def words(self) -> list[str]:
        return [words_of(step) for step in self.path if isinstance(step, str)]

    @property
    def key(self) -> str:
        """The last key on its path, as lower-case words."""
        return next((words_of(step) for step in self.path[::-1] if isinstance(step, str)), "")

    def is_under(self, wording: re.Pattern[str], but_for: int = 0) -> bool:
        """Whether a key on its path has the wording, leaving out that many keys at the end."""
        return bool(wording.search(" ".join(self.words[: -but_for or None])))

    def ends_with(self, path: tuple[str, ...]) -> bool:
        """Whether its path ends so, with or without the indices of lists."""
        steps = plain_path(self.name)
        keys = tuple(step for step in steps if not step.isdigit())
        return path in (steps[-len(path) :], keys[-len(path) :])


@dataclass(slots=True)
class _Container:
    start: int
    path: Steps
    is_list: bool
    children: int = 0


_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = cue(
    r"""(?=["'\\{}\[\],])
    (?: \\?(?P<quote>["']) (?P<key>[^"'\\\n]{1,60}+) \\?(?P=quote) [ ]{0,9} :
      | (?P<open>[{\[]) (?: \s{0,40} (?P<first_bare_key>[A-Za-z_]\w{0,40}+) [ ]?: )?
      | , \s{0,40} (?P<bare_key>[A-Za-z_]\w{0,40}+) [ ]?:
      | (?P<close>[}\]]) )"""
)
_VALUE = cue(
    rf"""\s{{0,40}}+ (?!\\?"[^"\n]{{1,60}}"[ ]?:)
    (?: (?P<container> \{{ | \[(?!\() )
      | (?P<string> {_STRING} ) (?=[ ]{{0,9}}[,}}\n])
      | \\?" (?P<double>(?:[^"\\\n]|\\[^"]){{0,2000}}+) (?P<double_end>\\?"|\n)?
      | '    (?P<single>[^'\n]{{0,2000}}+) (?P<single_end>['\n])?
      | (?P<bare> (?: [^,}}\n"/\#] | /(?![/*]) | ,(?=[ ]?-?\d) ){{0,2000}}+ )
        (?P<bare_end> [}}\n"/\#] | ,[\s\S] )? )"""
)
_FLAT_LIST = re.compile(rf'\[(?:{_STRING}|[^\[\]{{}}":]++)*+\]')
_ITEM = re.compile(rf"""{_STRING}|'[^'\n]*+'|[^\s,\[\]"][^,\]"]*+""")
_LITERALS = {"true": True, "false": False, "null": None, "none": None}
_NAME = r"[^\W\d_][\w'/-]{0,30}+(?:[ ][\w'/-]{1,30}+){0,4}"
# `Payout: $400` and `| Payout | $400 |`
LABELLED_LINE = cue(
    rf"""(?m) (?: ^ [^\w\n]{{0,8}} (?:\d{{1,2}}[.)][ ])? | (?<=[,;|.][ ]) (?=[A-Z]) )
        (?P<name>{_NAME}) (?:[ ]?\((?P<unit>[^()\n]{{1,40}})\))? [ ]?
        (?: :(?!//|(?<=\d:)\d) | [ ]\| ) [ ]*+ (?: \n{{1,2}} (?!\W{{0,8}}{_NAME}:) )?
        (?P<value> [^\n]{{1,2000}}? ) (?= [ |]*+$ | [,;|.][ ](?=[A-Z]){_NAME}:[ ] )"""
)
_TAGGED = re.compile(r"<(?P<name>[a-z_]{1,40})(?P<unit>)>\s*+(?P<value>[^<>]{1,2000}+)</(?P=name)>")
_EMPHASIS = re.compile(r"\*{2,}|`|(?<!\w)__|__(?!\w)")
_BETWEEN_WORDS = re.compile(r"[\s_:*-]+|(?<=[a-z])(?=[A-Z])")
_EXAMPLE = re.compile(r"(?:[Ee]xample|[Ff]or instance|e\.g\.)[^\n{}]*\s*(?:```\w*\s*)?\Z")
_DEEPEST = 20
_MOST_LEAVES = 10_000


@lru_cache(maxsize=4096)
def words_of(key: str) -> str:
    """Returns "final answer" for `finalAnswer`, `final_answer` and `Final answer:`."""
    return _BETWEEN_WORDS.sub(" ", key).strip().lower()


@lru_cache(maxsize=4096)
def plain_path(name: str) -> tuple[str, ...]:
    """Returns the steps of a path, such that `Order_Lines[1]` equals `orderlines.1`."""
    return tuple(words_of(str(step)).replace(" ", "") or ANY for step in parse_path(name))


def json_fields(text: str, *, cut_off: bool = False) -> list[Field]:
    """Returns the fields of every object in the text, but for those of a mere example."""
    if ":" not in text and "[" not in text:
        return []
    text += "" if cut_off or "{" in text else "\n"  # outside braces, the end closes a field
    fields: list[Field] = []
    opened: list[_Container] = []
    key: Steps = ()  # of the container that is about to open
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
    return preferring(fields, lambda f: not _EXAMPLE.search(text, f.document - 100, f.document))


def _path_within(opened: list[_Container], key: Steps) -> Steps:
    if not opened:
        return key
    parent = opened[-1]
    if parent.is_list and not key:
        key = (parent.children,)
        parent.children += 1
    return (parent.path + key)[:_DEEPEST]


def _items(items: re.Match[str], path: Steps, document: int) -> Iterator[Field]:
    for index, item in enumerate(_ITEM.findall(items[0])):
        is_quoted = item[0] in "\"'"
        value = _unquoted(item) if is_quoted else _bare(item)
        yield Field((*path, index), value, is_quoted, True, document, items.end())


def _field(path: Steps, value: re.Match[str] | None, document: int, start: int) -> Field:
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


def line_fields(text: str, *, cut_off: bool) -> list[Field]:
    """Returns the labelled lines, and tags such as `<payout>400</payout>`."""
    text = _EMPHASIS.sub("", text)
    return [
        Field(
            (found["name"].lower().replace(" ", "_"),),
            found["value"].strip(),
            is_complete=not cut_off or found.end("value") < len(text),
            document=OUTSIDE,
            end=found.end(),
            unit=found["unit"] or "",
        )
        for found in (*LABELLED_LINE.finditer(text), *_TAGGED.finditer(text))
    ]


def result_fields(result: Any) -> list[Field]:
    return [
        Field(steps, simplify_characters(value).strip() if isinstance(value, str) else value)
        for steps, value in islice(leaves(result), _MOST_LEAVES)
    ]


def call_fields(calls: Sequence[ToolCall]) -> list[Field]:
    """`tool:pay` and `tool:pay.amount`; for a tool called twice, `tool:pay[1].amount`."""
    total, seen = Counter(call.name for call in calls), Counter[str]()
    fields = [Field((TOOL + name,), True) for name in total]
    for call in calls:
        tool: Steps = (TOOL + call.name, seen[call.name])[: 1 if total[call.name] == 1 else 2]
        seen[call.name] += 1
        arguments = json_fields(simplify_characters(call.arguments))
        fields += [field._replace(path=tool + field.path, end=0) for field in arguments]
    return fields
